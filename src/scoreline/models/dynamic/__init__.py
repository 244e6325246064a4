"""Strengths that move over time, followed by a Kalman filter: the default for dated matches.

`components` lists the states and their hyperparameters. `problem` turns results into the filter's
rows and events, with `observations`, `dead_rubbers` and `terms` for the rows, and `membership`,
`outside`, `events` and `allocation` for the rest. `learning` and `link` tune the model to the data,
and `fit` puts these together. `extrapolation` forecasts, `ratings` reports, and `walk_forward`
looks back.
"""
