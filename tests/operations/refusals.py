"""What a good refusal looks like."""

# Generous, for a debug build on a busy machine.
QUICK_SECONDS = 15


def assert_problem(status, headers, document, expected_status, code, naming):
    assert (status, document.get("code")) == (expected_status, code), document
    assert headers["Content-Type"] == "application/problem+json"
    assert document["status"] == status
    assert str(naming) in document["detail"]
    if status in (429, 503):
        assert int(headers["Retry-After"]) >= 1


def assert_refused(answer, status, code, naming):
    assert_problem(answer.status_code, answer.headers, answer.json(), status, code, naming)
    assert answer.elapsed.total_seconds() < QUICK_SECONDS
