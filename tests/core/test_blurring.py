"""Which stored values count as the same in two runs."""

import pytest

from tillproof.execution.blurring import Blur

FIRST = Blur(1_800_000_000_000, {"5O190127TN364715T": "payment 0", "8XA41953LK902211B": "payment 1"})
SECOND = Blur(1_800_007_200_000, {"2GG279541U471931P": "payment 0"})


@pytest.mark.parametrize(
    ("column", "one", "other"),
    [
        ("payment", "5O190127TN364715T", "2GG279541U471931P"),
        ("token", "0b6f3c1e-55d2-4a7b-9c1d-2f8e7a6b5c4d", "e1d2c3b4-a596-4877-8695-a4b3c2d1e0f9"),
        ("sid", "kQzXbWnRtYuIoPaSdF-gHjKl", "Zx9CvB_nM1qW3eR5tY7uI0oP"),
        ("order_number", "10007", "10212"),
        ("customerId", "7", "12"),
        ("paid_at", "2027-01-15 08:00:00.412+00", "2027-01-15 10:00:01.9+00"),
        ("expires", "1800000300", "1800007500"),
        ("data", '{"order_id": 3, "at": "2027-01-15T08:05:00Z"}', '{"at": "2027-01-15T10:05:00.2Z", "order_id": 44}'),
    ],
)
def test_ids_tokens_and_times_do_not_tell_runs_apart(column, one, other):
    assert FIRST.cell(column, one) == SECOND.cell(column, other)


@pytest.mark.parametrize(
    ("column", "one", "other"),
    [
        ("status", "paymentPendingReview", "paymentFailed"),
        ("paid", "0", "1"),
        ("attempts", "1", "2"),
        ("cents", "780", "1819"),
        ("capture_id", "", "7"),
        ("payment", "5O190127TN364715T", "8XA41953LK902211B"),
        ("locked_until", "2027-01-15 08:05:00+00", "2027-01-15 09:00:00+00"),
        ("data", '{"tries": [1]}', '{"tries": [2]}'),
    ],
)
def test_words_counts_leases_and_which_payment_do(column, one, other):
    assert FIRST.cell(column, one) != FIRST.cell(column, other)
