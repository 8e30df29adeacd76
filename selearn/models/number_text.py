"""A rule's numbers as text. Rounding never makes an impure rule look pure, or a small one empty."""


def confidence_text(confidence: float) -> str:
    if confidence != confidence:  # the rule was not counted
        return ""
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


def percent_text(share: float) -> str:
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}"


def signed_text(number: float) -> str:
    """It reads back as the same float."""
    return f"{number:+}".removesuffix(".0") if number else "0"
