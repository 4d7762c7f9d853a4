from gtpsearch.integrations.reports.display import score_text


def test_a_score_under_a_bar_is_not_rounded_up_to_it():
    assert [*map(score_text, (0.4999, 0.5, 0.8999, 0.9, 1.0))] == [
        "0.49",
        "0.50",
        "0.89",
        "0.90",
        "1.00",
    ]
