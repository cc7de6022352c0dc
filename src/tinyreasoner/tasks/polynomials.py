"""Random polynomials as text, for algebra and calculus."""

from string import ascii_lowercase

from .numbers import digits
from .writer import Writer


class Polynomials:
    """One question's habits of writing: its letter, and `3*x**2 + 1` or `3x^2+1`."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.as_code = writer.chance(0.5)
        self.letter = "x" if writer.chance(0.1 if self.as_code else 0.6) else self.any_letter()
        self.times = "*" if self.as_code or writer.chance(0.1) else ""
        self.power = "**" if self.as_code or writer.chance(0.1) else "^"
        self.space = " " if self.as_code or writer.chance(0.65) else ""
        self.most_digits = writer.choice([1, 1, 2, 4, 8, 12] if self.as_code else [1, 1, 2])

    def any_letter(self) -> str:
        return self.writer.choice(ascii_lowercase)

    def term(self, powers: dict[str, int], coefficient: int | None = None) -> str:
        if coefficient is None:
            size = int(digits(self.writer, self.writer.randint(1, self.most_digits)))
            coefficient = (size or int(not self.as_code)) * self.writer.choice([1, 1, -1])
        letters = [
            letter if degree == 1 else f"{letter}{self.power}{degree}"
            for letter, degree in sorted(powers.items())
            if degree
        ]
        size_shown = [] if letters and abs(coefficient) == 1 else [str(abs(coefficient))]
        return "-" * (coefficient < 0) + self.times.join(size_shown + letters)

    def sum(self, terms: list[str]) -> str:
        signed = [("-", term[1:]) if term[0] == "-" else ("+", term) for term in terms[1:]]
        return terms[0] + "".join(self.space.join(["", *pair]) for pair in signed)

    def polynomial(self, most_terms: int, degree: int, others: str = "") -> str:
        """Terms in any order, not collected, with a few powers of `others` mixed in."""
        terms = []
        for _ in range(self.writer.randint(min(2, most_terms), most_terms)):
            powers = {other: self.writer.choice([0, 0, 1, 1, 2, 3]) for other in others}
            terms.append(self.term(powers | {self.letter: self.writer.randint(0, degree)}))
        return self.sum(terms)

    def with_coefficients(self, coefficients: list[int]) -> str:
        """From the highest power down."""
        pairs = reversed(list(enumerate(reversed(coefficients))))
        return self.sum([self.term({self.letter: degree}, c) for degree, c in pairs if c] or ["0"])

    def bracket(self) -> str:
        """A linear factor, such as `(2x - 3)` or `(a + b)`."""
        first = self.term({self.letter: 1}, self.writer.choice([1, 1, 1, 2, 3, 5]))
        second = self.term({self.any_letter(): 1} if self.writer.chance(0.15) else {})
        return f"({self.sum([first, second])})"
