"""Configuration, validation, resource limits, the thread pool and progress."""

lazy from twomode.runtime.array_types import Bools, Floats, Ints
lazy from twomode.runtime.config import config_context, get_config, set_config
lazy from twomode.runtime.extras import import_extra
lazy from twomode.runtime.memory import check_memory, fits_in_memory, format_bytes
lazy from twomode.runtime.messages import emit_warning, suggest_matches
lazy from twomode.runtime.option_names import choose_wording, format_option, use_flags
lazy from twomode.runtime.progress import is_notebook, progress_bar
lazy from twomode.runtime.resources import get_free_memory, get_thread_count
lazy from twomode.runtime.thread_pool import (
    get_cancellation_flag,
    map_ordered,
    partition_by_cost,
    raise_if_cancelled,
)
lazy from twomode.runtime.validation import check_choice, check_count, check_number

__all__ = [
    "Bools",
    "Floats",
    "Ints",
    "check_choice",
    "check_count",
    "check_memory",
    "check_number",
    "choose_wording",
    "config_context",
    "emit_warning",
    "fits_in_memory",
    "format_bytes",
    "format_option",
    "get_cancellation_flag",
    "get_config",
    "get_free_memory",
    "get_thread_count",
    "import_extra",
    "is_notebook",
    "map_ordered",
    "partition_by_cost",
    "progress_bar",
    "raise_if_cancelled",
    "set_config",
    "suggest_matches",
    "use_flags",
]
