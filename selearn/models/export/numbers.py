"""A rule's numbers as text. Rounding never makes an impure rule look pure, or a small one empty."""


def confidence_text(confidence: float) -> str:
    return f"{min(confidence, 0.99) if confidence < 1 else 1:.2f}"


def count_text(count: float, separator: str = ",", digits: int = 2) -> str:
    """Rows, or their total weight, which need not be a whole number."""
    if 0 < count < 1:
        return f"{count:.{digits + 1}g}"
    return f"{count:{separator}.{digits}f}".rstrip("0").removesuffix(".")


def fraction_text(correct: float, support: float) -> str:
    """As in `2991/3000`, with as many decimals as it takes to tell unequal counts apart."""
    for digits in range(2, 17):
        part, whole = count_text(correct, "", digits), count_text(support, "", digits)
        if part != whole or correct == support:
            break
    return f"{part}/{whole}"
