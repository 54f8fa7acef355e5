"""Uploaded tables."""

import gzip

import pytest
from limits import limit
from refusals import assert_refused
from server import Server

MEBIBYTE = 1 << 20


def upload(server, file, features=(), **meaning):
    query = {"treatment": "drug", "outcome": "score", "goal": "minimize", "features": ",".join(features), **meaning}
    return server.call("POST", "/admin/datasets", params=query, data=file)


def table(rows, **columns):
    """Each column is a function of the row's number."""
    columns = {"drug": lambda row: "ab"[row % 2], "score": lambda row: row % 7, **columns}
    lines = [columns, *([str(cell(row)) for cell in columns.values()] for row in range(rows))]
    return "\n".join(map(",".join, lines)).encode()


def numeric_columns(count):
    return {f"x{number}": lambda row: row for number in range(count)}


def category(values):
    return lambda row: f"kind_{row % values}"


def with_columns(server, count):
    return upload(server, table(4, **numeric_columns(count - 2)))


def with_features(server, count):
    return upload(server, table(4, **numeric_columns(count)), numeric_columns(count))


def with_treatments(server, count):
    return upload(server, table(count, drug=category(count)))


def with_category_values(server, count):
    return upload(server, table(count, site=category(count)), ["site"])


def with_model_inputs(server, count):
    categories = {f"site{number}": category(100) for number in range(count // 100)}
    columns = categories | numeric_columns(count % 100)
    return upload(server, table(100, **columns), columns)


def with_visits_of_one_patient(server, count):
    return upload(server, table(count, who=lambda _: "p"), patient="who")


def with_treatment_name_of(server, length):
    return upload(server, table(4, drug=lambda row: "ab"[row % 2] * length))


def with_feature_name_of(server, length):
    return upload(server, table(4, **{"x" * length: lambda row: row}), ["x" * length])


def with_category_name_of(server, length):
    return upload(server, table(4, site=lambda row: "ab"[row % 2] * length), ["site"])


@pytest.mark.parametrize(
    ("send", "name", "code"),
    [
        (with_columns, "TABLE_COLUMNS", "too_many_columns"),
        (with_features, "FEATURES", "too_many_features"),
        (with_treatments, "TREATMENTS", "too_many_treatments"),
        (with_category_values, "CATEGORY_VALUES", "too_many_categories"),
        (with_model_inputs, "MODEL_INPUTS", "too_many_features"),
        (with_visits_of_one_patient, "HISTORY_VISITS", "history_too_long"),
        (with_treatment_name_of, "NAME_CHARS", "invalid_name"),
        (with_feature_name_of, "NAME_CHARS", "invalid_name"),
        (with_category_name_of, "NAME_CHARS", "invalid_name"),
    ],
)
def test_a_table_is_taken_at_the_limit_and_refused_past_it(server, send, name, code):
    taken = send(server, limit(name))
    assert taken.status_code == 201, taken.text
    assert_refused(send(server, limit(name) + 1), 422, code, limit(name))
    assert len(server.expect(200, "GET", "/admin/datasets")["items"]) == 1


def test_a_number_past_the_magnitude(server):
    assert_refused(upload(server, table(4, score=lambda row: row * limit("MAGNITUDE"))), 422, "out_of_range", "score")


def test_rows(server):
    most = limit("TABLE_ROWS")
    assert_refused(upload(server, b"drug,score\n" + b"a,1\n" * (most + 1)), 422, "too_many_rows", most)


def test_cells(tmp_path):
    features = list(numeric_columns(limit("FEATURES")))
    rows = limit("TABLE_CELLS") // (len(features) + 2)
    file = ",".join(["drug", "score", *features]).encode() + (b"\na,1" + b"," * len(features)) * (rows + 1)
    # Under the cap, memory runs out first. Empty cells take little of it, so the server may believe that it has more.
    with Server(tmp_path, options=["--memory-mib=4096"]) as server:
        assert_refused(upload(server, file, features), 422, "too_many_rows", rows)
        server.check_serving()


def gzipped_run(byte, mebibytes):
    """The members of a gzip file are joined when it is unpacked."""
    return gzip.compress(byte * MEBIBYTE) * mebibytes


@pytest.mark.parametrize("times", [1, 40])
def test_a_gzip_file_that_unpacks_past_the_limit(server, times):
    most = limit("TABLE_BYTES") // MEBIBYTE
    file = gzipped_run(b"\n", most * times) + gzip.compress(b"\n")
    assert_refused(upload(server, file), 413, "too_large", f"{most} MiB")


def test_a_late_row_of_millions_of_cells(server):
    # Far enough down to escape the search for the header.
    file = gzip.compress(b"drug,score\n" + b"a,1\n" * 300_000) + gzipped_run(b",", limit("TABLE_BYTES") // MEBIBYTE - 2)
    answer = upload(server, file)
    assert_refused(answer, 422, answer.json()["code"], "row 300002")
