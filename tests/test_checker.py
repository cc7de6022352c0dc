import random
from fractions import Fraction

from tinyreasoner.tasks import check_answer

import pytest


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("7", "7"),
        ("4.5", "9/2"),
        ("-44/7", "-44/7"),
        ("42", "42.0"),
        ("42", "84/2"),
        ("2, -2", "-2, 2"),
    ]
    + [("True", "True"), ("1 + x^2", "x**2 + 1"), ("(x - 1)*2*(3 + x)", "2*(x + 3)*(x - 1)")]
    + [("avoiding  waste", "avoiding waste"), ("-x + 11", "11 - x")]
    + [("7/3", "2.3333333333333335"), ("0.8", "0.7999999999999999"), ("2/3", "0.6666666667")]
    + [
        ("0.1", "0.09999999999999432"),
        ("2000", "2,000"),
        ("87654321.912", "87654321.912000002"),
        ("(1, 2), (3, 4)", "(1,2), (3,4)"),
    ],
)
def test_right(given, expected):
    assert check_answer(given, expected)


@pytest.mark.parametrize(
    ("given", "expected"),
    [(None, "7"), ("", "7"), ("", ""), ("7 or 8", "7"), ("7, 8", "7"), ("7, 7", "7"), ("17", "7")]
    + [("3+4", "7"), ("84/2", "42"), ("42/1", "42"), ("84/2", "84/2"), ("7 cm", "7"), ("-7", "7")]
    + [("0.333", "1/3"), ("1/0", "7"), ("1e1", "10"), ("x = 5", "5"), ("2", "-2, 2"), ("1 2", "12")]
    + [("1", "True"), ("(x + 1)**2", "x**2 + 2*x + 1"), ("x**2 - 1", "(x - 1)*(x + 1)")]
    + [("x + x", "2*x"), ("x**2 + C", "x**2"), ("2/x", "x/2"), ("1 - x", "x - 1"), ("2**x", "x**2")]
    + [("avoiding", "avoiding waste"), ("9" * 10**6, "7"), ("(" * 400 + ")" * 400, "x")]
    + [("(5, 8), (7, 6)", "(5, 6), (7, 8)"), ("(5, 7, 6, 8)", "(5, 6, 7, 8)"), ("0, 2", "2,000")]
    + [("2/3", "0.666666667"), ("1.234567891", "1.234567892"), ("12345678901", "12345678902")]
    + [("123456.789012345", "123456.7890123456789"), ("0.123456789012345", "0.123456789012346")]
    + [("654321.98769", "654321.9876"), ("654321.98761", "654321.9876"), ("2/3", "0.6666666666")]
    + [("1234567.890123459", "1234567.89012345")],
    ids=lambda text: str(text)[:20],
)
def test_wrong(given, expected):
    assert not check_answer(given, expected)


def test_an_exact_key_accepts_no_other_value():
    assert check_answer("9/2", "4.5", exact=True)
    assert not check_answer("2/3", "0.6666666667", exact=True)
    assert check_answer("1234567.890123451", "1234567.89012345")
    assert not check_answer("1234567.890123451", "1234567.89012345", exact=True)


def test_random_numbers_agree_with_fractions():
    rng = random.Random(0)
    for _ in range(2000):
        a, b = (Fraction(rng.randint(-4, 4), rng.choice([1, 2, 4])) for _ in range(2))
        assert (
            check_answer(str(a), str(float(b))) == check_answer(str(float(a)), str(b)) == (a == b)
        )


def test_random_text_gets_a_verdict_and_is_right_only_with_the_same_characters():
    rng = random.Random(0)
    for _ in range(5000):
        text = "".join(rng.choices("12x()+-*/^., <>", k=rng.randint(0, 9)))
        check_answer(text, text[::-1])
        if check_answer(text, "2*x - 1"):
            assert sorted(text.replace(" ", "").replace("+", "")) == sorted("2*x-1")
