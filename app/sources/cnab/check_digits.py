"""The check digits that banks print after a nosso número."""

from itertools import cycle


def _remainder(digits: str, highest_weight: int) -> int:
    weights = cycle(range(2, highest_weight + 1))
    return sum(int(digit) * weight for digit, weight in zip(reversed(digits), weights, strict=False)) % 11


def modulo_11(digits: str, *, highest_weight: int = 9, ten: str = "0", eleven: str = "0") -> str:
    digit = 11 - _remainder(digits, highest_weight)
    return {10: ten, 11: eleven}.get(digit, str(digit))


def modulo_10(digits: str) -> str:
    products = (int(digit) * weight for digit, weight in zip(reversed(digits), cycle((2, 1)), strict=False))
    return str(-sum(product // 10 + product % 10 for product in products) % 10)


def banrisul_digits(number: str) -> str:
    first = modulo_10(number)
    if _remainder(number + first, 7) == 1:
        first = str((int(first) + 1) % 10)
    return first + modulo_11(number + first, highest_weight=7)
