"""The requests and responses. Pydantic validates them, and FastAPI builds the OpenAPI schema from them."""

from typing import Annotated, NotRequired, TypedDict

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FailFast,
    Field,
    StrictFloat,
    StrictInt,
    model_validator,
)

MAX_N = 1_000
MAX_BODY_BYTES = 2**20
_MAX_RULE_COUNT = 200
_MAX_KEY_COUNT = 32
_MAX_TEXT_LENGTH = 2_000  # with a limit, Pydantic also rejects text that is not valid Unicode
_MAX_WEIGHT = 1e15  # keeps scores finite


def _check_key_count(value: object) -> object:
    """Refuse a large object before its entries are validated, which holds the GIL on any thread."""
    if isinstance(value, dict) and len(value) > _MAX_KEY_COUNT:
        raise ValueError(f"an object may have at most {_MAX_KEY_COUNT} keys, got {len(value):,}")
    return value


type Id = str | StrictInt | StrictFloat
# Listing every error of a large body would block the event loop.
type Ids = Annotated[list[Id], FailFast()]
type Object[Value] = Annotated[dict[str, Value], FailFast()]
type Rules[Value] = Annotated[Object[Value], BeforeValidator(_check_key_count)]
type Operand = str | bool | int | float
type Operands = Operand | Annotated[list[Operand], Field(max_length=_MAX_RULE_COUNT), FailFast()]
type Weight = Annotated[float, Field(ge=-_MAX_WEIGHT, le=_MAX_WEIGHT)]


class ListOptions(BaseModel):
    """The parameters of every list. A misspelled one is refused, because a rule would be lost."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_max_length=_MAX_TEXT_LENGTH)

    n: int = Field(10, ge=1, le=MAX_N, description="The maximum length of the list.")
    fallback: bool = Field(False, description="Give popular items to unknown users, and fill short lists.")
    reasons: bool = Field(False, description="Add `because` and `reason` to each entry.")


class QueryOptions(ListOptions):
    """The business rules, as a URL gives them."""

    candidates: list[str] | None = Field(None, description="Choose among these items only.")
    exclude: list[str] | None = Field(None, description="Never list these items.")
    where: list[str] | None = Field(
        None, max_length=_MAX_RULE_COUNT, description="Conditions such as `aisle=4` or `price<=20`."
    )
    max_per: list[str] | None = Field(
        None, max_length=_MAX_RULE_COUNT, description="Limits such as `brand=2`."
    )


class RecommendationQuery(QueryOptions):
    user: str | None = Field(None, description="The id of a user.")
    items: list[str] | None = Field(None, description="The items of a basket, in place of `user`.")
    exclude_seen: bool = Field(True, description="Omit the items of the history or basket.")


class SimilarityQuery(QueryOptions):
    item: str = Field(description="The id of the item to start from.")


class BodyOptions(ListOptions):
    """The business rules, as JSON gives them."""

    candidates: Ids | None = None
    exclude: Ids | None = None
    where: Rules[Operands | Rules[Operands]] | None = None
    max_per: Rules[Annotated[int, Field(ge=1, le=MAX_N)]] | None = None

    _check_size = model_validator(mode="before")(_check_key_count)


class RecommendationBody(BodyOptions):
    """A user, or a basket as a list of ids or as each id's weight."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"items": ["A", "B"], "n": 10}]})

    user: Id | None = None
    items: Ids | Object[Weight] | None = None
    exclude_seen: bool = True


class SimilarityBody(BodyOptions):
    """The item to start from."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"item": "A", "n": 10}]})

    item: Id


type ListRequest = RecommendationQuery | RecommendationBody | SimilarityQuery | SimilarityBody


class Entry(TypedDict):
    """One item of a list. The optional keys follow `fallback` and `reasons`."""

    item: Id
    score: float
    fallback: NotRequired[bool]
    because: NotRequired[Id | None]
    reason: NotRequired[str]


class ItemList(TypedDict):
    """The items, best first, and any item ids of the request that the model lacks."""

    items: list[Entry]
    unknown_items: NotRequired[list[Id]]


class Problem(TypedDict):
    """The cause of a refusal."""

    detail: str
