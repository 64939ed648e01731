import pytest

from mjgd.model.wording import some


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("", ""),
        ("a", "a"),
        ("ab", "a and b"),
        ("abc", "a, b and 1 more"),
        ("ab" + "c" * 1200, "a, b and 1,200 more"),
    ],
    ids=len,
)
def test_some_names_the_first_words_and_counts_the_rest(words, text):
    assert some(iter(words), 2) == text
