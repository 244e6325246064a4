"""The table of matches, and the readers that fill it."""

from scoreline.data.calendar import Calendar, next_round, season_numbers, team_groups
from scoreline.data.demo import demo_league
from scoreline.data.downloads import fetch
from scoreline.data.identity.api import likely_variants
from scoreline.data.matches import Matches
from scoreline.data.readers.any_table import read_frame
from scoreline.data.readers.formats import SUFFIXES
from scoreline.data.readers.headers import column_meanings
from scoreline.data.readers.joining import concatenate
from scoreline.data.readers.ratings import DatedRating, read_ratings
from scoreline.data.readers.reading import (
    READING_OPTIONS,
    FixtureReader,
    combine,
    read_fixtures,
    read_matches,
)
from scoreline.data.readers.revising import revise
from scoreline.data.readers.sources import folder_files
from scoreline.data.readers.vocabulary import header_key, price_fields
from scoreline.data.spellings import closest_name
from scoreline.data.teams import guard_formula, team_key

__all__ = [
    "READING_OPTIONS",
    "SUFFIXES",
    "Calendar",
    "DatedRating",
    "FixtureReader",
    "Matches",
    "closest_name",
    "column_meanings",
    "combine",
    "concatenate",
    "demo_league",
    "fetch",
    "folder_files",
    "guard_formula",
    "header_key",
    "likely_variants",
    "next_round",
    "price_fields",
    "read_fixtures",
    "read_frame",
    "read_matches",
    "read_ratings",
    "revise",
    "season_numbers",
    "team_groups",
    "team_key",
]
