"""Convert tables and nodes to the Arrow members of an archive, and back with validation."""

import shutil
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from twomode.errors import InputError
from twomode.graph import Nodes, to_id_index
from twomode.io.writing import to_batch_reader

_CHUNK_SIZE = 2**18  # bytes
_NULLABLE_DTYPES = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def write_nodes(archive: zipfile.ZipFile, member_name: str, nodes: Nodes) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": nodes.name}
    if nodes.ids.dtype == object and nodes.ids.inferred_type.startswith(("mixed", "integer")):
        entry["ids"] = [_encode_id(node_id) for node_id in nodes.ids]
    else:
        write_member(archive, f"{member_name}.arrow", {"id": nodes.ids})
    if nodes.attributes is not None:
        write_member(archive, f"{member_name}.attributes.arrow", to_batch_reader(nodes.attributes).read_all())
    return entry


def read_nodes(tables: dict[str, pa.Table], member_name: str, entry: dict[str, Any]) -> Nodes:
    if "ids" in entry:
        ids = to_id_index([_decode_id(node_id) for node_id in entry["ids"]])
    else:
        ids = to_id_index(tables[f"{member_name}.arrow"]["id"].to_pandas())
    is_sorted = ids.dtype == "str" and (ids[:-1] < ids[1:]).all()  # much faster than hashing strings
    check_invariant(is_sorted or ids.is_unique, f"the {member_name} repeat an id")
    attributes = None
    if (table := tables.get(f"{member_name}.attributes.arrow")) is not None:
        attributes = table.to_pandas(ignore_metadata=True, types_mapper=_NULLABLE_DTYPES.get).set_axis(ids)
    return Nodes(str(entry["name"]), ids, attributes)


def _encode_id(node: object) -> object:
    node = node.item() if isinstance(node, np.number) else node
    if isinstance(node, tuple):
        return [_encode_id(element) for element in node]
    if not isinstance(node, str | int | float):
        raise InputError(f"The file cannot hold the id {node!r}. Turn the ids into text or numbers.")
    return node


def _decode_id(node: object) -> object:
    return tuple(map(_decode_id, node)) if isinstance(node, list) else node


def write_member(archive: zipfile.ZipFile, name: str, columns: pa.Table | Mapping[str, object]) -> None:
    try:
        table = pa.table(columns).replace_schema_metadata()
    except pa.ArrowException as error:
        raise InputError(f"The file cannot hold these ids ({error}). Turn them into text.") from None
    with (
        archive.open(name, "w", force_zip64=True) as member,
        pa.ipc.new_stream(member, table.schema) as writer,
    ):
        writer.write_table(table)


def read_member(archive: zipfile.ZipFile, name: str) -> pa.Table:
    # Copying in chunks lets the checksum read from the CPU cache, and avoids a second copy.
    content = pa.allocate_buffer(archive.getinfo(name).file_size)
    with archive.open(name) as member:
        shutil.copyfileobj(member, pa.FixedSizeBufferWriter(content), _CHUNK_SIZE)
    table = pa.ipc.open_stream(content).read_all()
    table.validate(full=True)
    return table


def check_invariant(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)
