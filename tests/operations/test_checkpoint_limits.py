"""Checkpoints whose headers claim more than they hold."""

import json

import pytest
from limits import limit
from refusals import assert_refused

HUGE = 1 << 40


def checkpoint_of(server, program):
    """The header and the data of a safetensors file."""
    model = server.expect(200, "GET", f"/v1/programs/{program}")["model"]
    file = server.call("GET", f"/admin/models/{model}/checkpoint").content
    end = 8 + int.from_bytes(file[:8], "little")
    return json.loads(file[8:end]), file[end:]


def upload(server, header, data, padded_to=0):
    text = json.dumps(header).encode().ljust(padded_to)
    return server.call("POST", "/admin/models", data=len(text).to_bytes(8, "little") + text + data)


def test_the_size_of_the_header(server):
    most, (header, data) = limit("CHECKPOINT_HEADER_BYTES"), checkpoint_of(server, "alzheimer")
    assert upload(server, header, data, padded_to=most).status_code == 201
    assert_refused(upload(server, header, data, padded_to=most + 1), 422, "invalid_checkpoint", f"{most >> 20} MiB")


@pytest.mark.parametrize("claimed", [limit("CHECKPOINT_HEADER_BYTES"), HUGE, 2**64 - 1])
def test_a_header_that_claims_to_be_longer_than_the_file(server, claimed):
    answer = server.call("POST", "/admin/models", data=claimed.to_bytes(8, "little") + b"{}")
    assert_refused(answer, 422, "invalid_checkpoint", "header")


@pytest.mark.parametrize(
    "claim",
    [{"shape": [HUGE]}, {"shape": [HUGE, HUGE]}, {"shape": [HUGE], "data_offsets": [0, 4 * HUGE]}],
    ids=["huge", "overflowing", "with offsets to match"],
)
def test_a_tensor_that_claims_a_huge_shape(server, claim):
    header, _ = checkpoint_of(server, "alzheimer")
    tensor = {"dtype": "F32", "data_offsets": [0, 4], **claim}
    answer = upload(server, {"__metadata__": header["__metadata__"], "weights": tensor}, bytes(4))
    assert_refused(answer, 422, "invalid_checkpoint", "checkpoint")


@pytest.mark.parametrize("size", [10_000, HUGE])
@pytest.mark.parametrize(
    ("program", "path"),
    [
        ("alzheimer", ["mixture", "shape", "subtypes"]),
        ("alzheimer-thesis", ["thesis", "width"]),
        ("alzheimer-thesis", ["thesis", "latent_size"]),
    ],
)
def test_a_structure_that_claims_a_huge_size(server, program, path, size):
    header, data = checkpoint_of(server, program)
    document = json.loads(header["__metadata__"]["regimen"])
    part = document["model"]["structure"]
    for key in path[:-1]:
        part = part[key]
    assert path[-1] in part
    part[path[-1]] = size
    header["__metadata__"]["regimen"] = json.dumps(document)
    assert_refused(upload(server, header, data), 422, "invalid_checkpoint", "checkpoint")
    assert server.peak_memory() < 200 << 20
