"""Random polynomials and other functions as text, for algebra and calculus."""

import re
from string import ascii_lowercase

from ..writer import Writer
from .numbers import digits

SPOKEN = {"^2": " squared", "^3": " cubed", " + ": " plus ", " - ": " minus ", " = ": " equals "}


class Polynomials:
    """One question's habits of writing: its letter, and `3*x**2 + 1` or `3x^2+1`."""

    def __init__(self, writer: Writer, as_code: float = 0.5) -> None:
        self.writer = writer
        self.as_code = writer.chance(as_code)
        self.letter = "x" if writer.chance(0.1 if self.as_code else 0.6) else self.any_letter()
        self.times = "*" if self.as_code or writer.chance(0.1) else ""
        self.power = "**" if self.as_code or writer.chance(0.1) else "^"
        self.space = " " if self.as_code or writer.chance(0.65) else ""
        self.most_digits = writer.choice([1, 1, 2, 4, 8, 12] if self.as_code else [1, 1, 2])

    def any_letter(self) -> str:
        return self.writer.choice(ascii_lowercase.replace("e", ""))  # which is Euler's number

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

    def quadratic(self, scale: int = 1) -> str:
        """With whole roots, so that it factors."""
        p, q = self.writer.randint(-12, 12), self.writer.randint(-12, 12)
        return self.with_coefficients([scale, scale * (p + q), scale * p * q])

    def bracket(self) -> str:
        """A linear factor, such as `(2x - 3)` or `(a + b)`."""
        first = self.term({self.letter: 1}, self.writer.choice([1, 1, 1, 2, 3, 5]))
        second = self.term({self.any_letter(): 1} if self.writer.chance(0.15) else {})
        return f"({self.sum([first, second])})"

    def special(self) -> str:
        """A function that is no polynomial, such as `e^(2x)` or `ln(x^2 + 1)`."""
        writer, x = self.writer, self.letter
        scaled = self.term({x: 1}, writer.choice([2, 2, 3, 4, 5, 7, -1, -2]))
        inner = writer.choice([x, x, x, scaled, scaled, self.polynomial(2, 2)])
        names = "sin", "sin", "cos", "cos", "tan", "exp", "ln", "ln", "log", "sqrt", "sqrt"
        power = f"{self.power}{writer.randint(2, 5)}"
        text = writer.choice(
            [f"{name}({inner})" for name in names]
            + 4 * [f"e{self.power}{x if inner == x else f'({inner})'}"]
            + [f"1/{x}", f"{digits(writer, 1)}/{x}{power}", self.bracket() + power, self.quotient()]
        )
        if text[0].isalpha() and writer.chance(0.3):
            factor = self.term({x: writer.randint(0, 2)}, writer.choice([1, 1, 2, 3, 5]))
            text = factor + (self.times or writer.choice("* " if x in factor else ["", "*"])) + text
        return self.sum([text, self.polynomial(1, 5)]) if writer.chance(0.3) else text

    def quotient(self) -> str:
        degree = self.writer.randint(1, 3)
        sides = [self.sum([self.term({self.letter: degree}), self.polynomial(1, 1)]) for _ in "ab"]
        return f"({sides[0]})/{self.writer.choice([f'({sides[1]})', self.bracket()])}"

    def is_hard(self, text: str) -> bool:
        """Might SymPy take long to integrate it? No example may depend on a machine's speed."""
        x = self.letter
        return bool(re.search(rf"\)/|\(.*{x}(\^|\*\*).*\)|{x}\S*[* ](e[*^]|[a-z]{{2}})|tan", text))

    def shown(self, text: str) -> str:
        """An expression as the question has it: now and then in words, or as `sin x`."""
        if self.writer.chance(0.3):
            text = re.sub(r"(sin|cos|tan|ln|log)\(([a-z])\)", r"\1 \2", text)
        if not self.as_code and "(" not in text and self.writer.chance(0.12):
            return re.sub(r"\^[23](?!\d)| [-+=] ", lambda match: SPOKEN[match[0]], text)
        return text
