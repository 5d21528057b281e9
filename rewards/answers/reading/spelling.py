"""Brings LaTeX, Unicode, Markdown and plain text to one spelling, which the rest of the package reads."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

from rewards.answers.reading.calculus import plain_calculus
from rewards.answers.reading.latex import (
    BAR,
    DDOT,
    DOT,
    GREEK,
    LETTER,
    SYMBOL,
    UPRIGHT,
    WIDE,
    UnreadableError,
    expand,
    named,
)
from rewards.answers.reading.numerals import Commas, plain_numbers
from rewards.answers.reading.unit_names import plain_unit

MAX_LENGTH = 2000
"""Longer text is no final answer. With the limit on nesting, this bounds the time and memory of every later step."""
MAX_DEPTH = 30

_RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱᐟ", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₒₓₕₖₗₘₙₚₛₜᵢᵣᵤᵥⱼᵦᵧᵨᵩᵪ"
# Unicode has no lowered slash or comma, for T₁/₂ and x₁,₂. Some write _ as well, as in p_₀ and p_{₀}.
_SCRIPT = re.compile(rf"([{_RAISED}]+)|(?:_(\{{)?)?([{_LOWERED}]+(?:[/,][{_LOWERED}]+)*)(?(2)\}})")
_CHARACTERS = str.maketrans(
    {
        **dict.fromkeys("−–—‐‑‒﹣", "-"),
        **dict.fromkeys("·⋅∙•∗・", "*"),
        **dict.fromkeys("✕⨯✖", "×"),
        **dict.fromkeys("÷⁄∕ᐟ", "/"),
        **dict.fromkeys("º˚∘", "°"),
        **dict.fromkeys("′’´ʹ", "'"),
        **dict.fromkeys("″”", "''"),
        **dict.fromkeys("≃≅≒", "≈"),
        **dict.fromkeys("⩽≦≲", "≤"),
        **dict.fromkeys("⩾≧≳", "≥"),
        **dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\u2061\u2062\ufe0f✅✓✔", ""),
        "≪": "<",
        "≫": ">",
        "≡": "=",
        "∶": ":",
        "∆": "Δ",
        "ℏ": "ħ",
        "⊙": "☉",
        "ɛ": "ε",
        "ℰ": "ε",
        "⟹": "⇒",
        "∴": "⇒",
        "。": ".",
        "、": ",",
        "\u3000": WIDE,
        "～": "∼",
        "【": "(",
        "】": ")",
        "\u0305": BAR,
        "î": "i\u0302",
        "ĵ": "j\u0302",
        "ŷ": "y\u0302",
        "ẑ": "z\u0302",
        **{
            unicodedata.normalize("NFC", dotted): dotted
            for dotted in [c + DOT for c in "xyzrmp"] + ["x" + DDOT, "y" + DDOT]
        },
        "∫": "\\int ",
        "∮": "\\oint ",
        "∑": "\\sum ",
    }
)
_FUNCTIONS = r"(?:arc|ar|a)?(?:sin|cos|tan|cot|sec|csc)h?|ln|lg|log|exp|abs|sqrt|cbrt|sgn|erf"
_GREEK_WORD = "|".join(name for name in GREEK if name.lower() not in ("psi", "iota"))
_SMALL_NUMBERS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
).split()
NUMBER_WORDS = dict(zip(_SMALL_NUMBERS, [*range(20), *range(20, 100, 10)], strict=True))
LARGE_NUMBERS = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12, "万": 4, "亿": 8}
_COMPARISONS = {"at least": "≥", "at most": "≤", "greater than": ">", "more than": ">", "less than": "<"}
_ARGUMENT = r"(?:\{[^{}]*\}|[^\s{])"

_Replacement = str | Callable[[re.Match[str]], str]

# Each rule is (what the text must hold for the rule to be worth trying, pattern, replacement), in order.
_SIGN_RULES: list[tuple[str, str, _Replacement]] = [
    ("**", r"(?<![\w)}\]])\*\*(?=\S)(.+?)\*\*", r"\1"),
    ("**", r"^\s*\*\*|\*\*(?=[\s.]*$)", ""),
    ("**", r"(?<=[).])\*\*(?=\s)", ""),
    ("**", r"\*\*", "^"),
    ("*", r"^\s*\*([^*]+)\*[\s.]*$", r"\1"),
    ("__", r"__(.+?)__", r"\1"),
    ("<", r"<sup>(.*?)</sup>", r"^{\1}"),
    ("<", r"<sub>(.*?)</sub>", r"_{\1}"),
    ("<=", r"<=", "≤"),
    (">=", r">=", "≥"),
    ("=>", r"=>", "⇒"),
    ("->", r"->", "→"),
    ("=", r"[:=]=", "="),
    ("+", r"\+/-|(?<=\d )\+-(?= \d)", "±"),
    ("±", r"^([^%±]*)±\s*1?\d(?:\.\d+)?\s*%\s*$", r"\1"),
    ("[", r"^\s*\[(\d+\.\d+) +(\d+\.\d+)\]\s*$", r"[\1, \2]"),
    ("arrow", r"(?<![_{|])\\(up|down)arrow(?=\s*$)", r" \1ward"),
    ("^", r"(?<=[\d})])\^(?:\{([-+]+)\}|([-+]))(?=\s*(?:[;,]|$))", lambda m: f" + {named('parity' + (m[1] or m[2]))}"),
    ("d", rf"(?<![_^])\{{\s*{UPRIGHT}\s*d\s*\}}", " d"),
    ("^{(", r"(?<=[A-Za-z])\^\{\(([2-4])\)\}(?=\(t\))", lambda m: "'" * int(m[1])),
    ("{", r"\{\s*\}", ""),
    ("γ(", r"γ\([uvβ]\)", "γ "),
    ("{", r"(?<![_^])\{\s*([-+×*/=≈])\s*\}", r"\1"),
    ("_", r"\^\{?(\d+)\}?\s*/\s*_\{?(\d+)\}?", r"{\1÷\2}"),
    (
        "^",
        r"(?<=[)\]⟧])\s*\^\s*(?:\{\s*(?:T|\\top)\s*\}|T|\\top)\s*$",
        lambda m: "" if re.search("[,⟧]", m.string) else m[0],
    ),
    ("⦃", r"^\s*⦃\s*\w\s*[|:]([^⦃⦄]*[<>≤≥][^⦃⦄]*)⦄\s*$", r"\1"),
    ("_", r"\^\{(\w+)\}/_\{(\w+)\}", r"{\1÷\2}"),
    ("_", r"([μεϵ])\s*_\s*(?:\{\s*[o°]\s*\}|[o°])", r"\1_0"),
    ("_", r"_(\d{2,})(?=\s*(?:[*/+)-]|$))", lambda m: m[1] if re.search(r"^\s*[\d_]+$", m.string) else f"_{{{m[1]}}}"),
    ("_", r"(?<![\w{])\d{1,3}(?:_\d{3,})+", lambda m: m[0].replace("_", "")),
    ("<", r"^\s*<([^<>]*,[^<>]*)>\s*$", r"⟨\1⟩"),
    ("×", r"(?<=\d)\s*×\s*$", ""),
    ("[", r"(\\(?:sin|cos|tan)h?)\[(\d)\](?=\s*[({])", r"\1^\2"),
    ("√", r"√(\d+[A-Za-z]+)(?![\w^])", r"√{\1}"),
    ("÷", rf"\{{([\d.]+)\s*({UPRIGHT}[\sA-Za-z]+)÷([^{{}}{UPRIGHT}]+)\}}\s*$", r"{\1÷\3}\2"),
    ("☉", r"(?<=[MRL])\s*(?=☉)", "_"),
    ("每", "每", "/"),
    ("方", r"(平|立)方([千厘毫分]?米)", lambda m: f"{m[2]}^{2 if m[1] == '平' else 3}"),
    ("V", rf"(?<=\d)\s*([kMGT]?)\s*e\s*{UPRIGHT}V\b", rf"{UPRIGHT}\1eV"),
    ("...", r"\.\.\.", "…"),
    ("per", r"\bper cent\b", "%"),
    ("°", r"\^\s*\{\s*°\s*([CF]?)\s*\}|\^\s*°|\{\s*°\s*\}", r"°\1"),
    ("^", r"(?<=\d)\s*\^\s*(?:\{\s*o\s*\}|o\b)", "°"),
    ("°", r"°\s*(?:([CFK])\b|\{\s*([CFK])\s*\})", r"°\1\2"),
    ("'", r"\^\s*\{\s*('[\s']*)\}|\^\s*('+)", lambda m: "'" * m[0].count("'")),
    ("'", r"'\s+(?=['_])", "'"),
    ("^", rf"({LETTER})(_{_ARGUMENT})?\^\s*(?:\{{\s*\*\s*\}}|\*)", "\\1\u0359\\2"),
    ("_", rf"\^\s*({_ARGUMENT})\s*_\s*({_ARGUMENT})", r"_\2^\1"),
    ("{", rf"(?<![_^])\{{\s*({SYMBOL})\s*\}}(?=\s*[_'])", r"\1"),
    ("_", rf"\{{([\w\s]*{LETTER})\}}(?=_)", r"\1"),
    (
        "⟨",
        r"⟨([^⟨⟩,]*|[^⟨⟩|]*\|[^⟨⟩]*)⟩",
        lambda m: m[1].strip() + BAR if len(m[1].strip()) == 1 else named(BAR + m[1]),
    ),
    ("⟩", r"\|([^|⟨⟩]*)⟩", lambda m: named(f"ket{m[1]}")),
    # A particle's charge, and the raised number before a nuclide or a term symbol.
    ("^", rf"({LETTER}(?:_\w)?)\^(?:\{{([-+]+)\}}|([-+])(?=\s|[+,;)→]|$))", lambda m: named(m[0])),
    ("^", r"(?:^|(?<=[+→,;:=]))\s*(?:_\{?\d+\}?)?\^(?:\{\d+\}|\d)(?=\s*[A-Z])", lambda m: f" {named(m[0])}"),
    ("…", r"(?<=[-+])\s*…", named("…")),
    ("Σ", r"Σ(?=\s*_\s*\{?[ijkn]\b|\s*\w_\{?i\b)", r"\\sum "),
    (".", r"\b(?:math|np|numpy)\.(?=[a-z])", ""),
    (".", r"(?<=[A-Za-z])(?<!\bi)(?<!\be)\.(?=[A-Za-z])|(?<=\^\d)\.(?=[A-Za-z])", "*"),
]
_WORD_RULES: list[tuple[str, _Replacement]] = [
    (rf"(?<![A-Za-z\\])({_GREEK_WORD})(?![A-Za-z])", lambda m: GREEK[m[1]]),
    # "sec" is a function before an argument, and otherwise a second.
    (rf"(?<![A-Za-z\\])(?!(?:arc)?sec(?!h|\s*[(θαβφ]|\^\{{?2\}}?\s*[(θαβφx]))({_FUNCTIONS})(?![A-Za-z])", r"\\\1"),
    (r"(?<![\\A-Za-z])([A-Za-z]{1,3})(sin|cos|tan|sqrt)(?=[(α-ω])", r"\1\\\2"),
    (r"\\sqrt\s*|\bSqrt(?=[(\[])", "√"),
    (r"\bhbar\b", "ħ"),
    (r"\beps(?=_?[0r]\b)", "ε"),
    (r"(?<=\\log)(10|2)(?=\()", r"_{\1}"),
    (r"\b(div|curl|grad)(?=\s*[A-Zα-ω]|\s+[a-z]\b)", lambda m: {"div": "∇*", "curl": "∇×", "grad": "∇"}[m[1]]),
    (r"\bzero(?=,?\s+(?:otherwise|elsewhere|for|if|when|inside|outside)\b)|(?<= is )zero(?=\s*(?:[,;.]|and|$))", "0"),
    (r"\b([KP])E(?=\s*[=≈])", lambda m: f"E_{m[1].lower()}"),
    (r"\bconst\b\.?", "constant"),
    (r"\+\s*constant\b(?=\s*(?:[;,\n]|$))", "+ C"),
    (r"\b([mc])(?:m|(?:illi|enti)met(?:er|re)s?)\s+of\s+(?:Hg|mercury)\b", r"\1mHg"),
    (r"\b(pico|nano|micro|milli|kilo|mega|giga)-(?=[A-Za-z]{3})", r"\1"),
    (r"(?<![A-Za-z\\])(arc|c)?tg(?=\s*[(θαβφ\d])", lambda m: {"arc": "\\arctan", "c": "\\cot"}.get(m[1], "\\tan")),
    (r"(?i)^\s*(?:one|a)?[- ]?(half|third|quarter)\s*$", lambda m: f"1/{'htq'.index(m[1][0].lower()) + 2}"),
    (r"(?i)\b(?:infinity|infinite|inf)\b", "∞"),
    (
        rf"(?i)^\s*({'|'.join(_SMALL_NUMBERS)})(?:(?<=ty)[- ]({'|'.join(_SMALL_NUMBERS[1:10])}))?\b"
        r"(?![- ](?:half|third|quarter|fourth|fifth))",
        lambda m: str(sum(NUMBER_WORDS[word.lower()] for word in m.groups() if word)),
    ),
    (r"(?<=\d)\s*\(\s*in\s+(thousand|million|billion)s\s*\)", r" \1"),
    (r"(?<=\d)\s*(\()?\s*in units of\s*(10\^\{?-?\d+\}?[^()]*)(?(1)\))", r"×\2"),
    (r"(?<=\d)\s*dozen\b", "×12"),
    (rf"(?<=\d)\s*({'|'.join(LARGE_NUMBERS)})s?(?![a-z])", lambda m: f"×10^{{{LARGE_NUMBERS[m[1]]}}}"),
    (rf"\b({'|'.join(_COMPARISONS)})\b", lambda m: _COMPARISONS[m[1]]),
    (r"(?i)\b(?:approximately|approx\b\.?|roughly|about|around|nearly)(?=\s*[-+\d√{])|大?约[为是]?", "≈"),
    (r"\b(?:minus|negative)\s+(?=\d)", "-"),
    (r"(^|[=≈])\s*-?([\d.][^=≈(),;]*)\(\s*(?:with an? )?(?:negative|minus)(?: sign)?\s*\)", r"\1-\2"),
]
_ANY_WORD = re.compile(r"(?<![\\A-Za-z])(?:[A-Za-z]{3}|[MmNn]u|[PpXx]i|l[ng]|tg|[KP]E|of)|\\sqrt|[万亿约]")
_BRACKET = re.compile(r"[(\[{⟦]|[)\]}⟧]")
_compiled = cache(re.compile)


@lru_cache(maxsize=1024)
def respell(text: str, commas: Commas = Commas.USUAL) -> str:
    """`text` without its markup, with one sign for each meaning and with numbers written as Python writes them."""
    if len(text) > MAX_LENGTH:
        raise UnreadableError(f"it is longer than {MAX_LENGTH} characters")
    if not text.isascii():
        text = _plain_characters(text)
    if "$" in text:
        text = re.sub(r"(?<=[^$\s])\s*\$\s+\$\s*(?=[^$\s])", WIDE, text).replace("\\$", "").replace("$", " ")
    text = re.sub(r"(^\s*|= *)~(?=\s*\d)", r"\1≈", text).replace("~", " ").replace("`", "")
    text = expand(re.sub(r"[\t\r\n]", " ", re.sub(r"(?<=\d),\\! *(?=\d{3})", ",", text)))
    # Patterns with several gaps would take cubic time over a long one.
    text = re.sub(r"\s{3,}", lambda m: " " + "".join(sorted(set(m[0]) - {" "})), text)
    _check_depth(text)
    for trigger, pattern, replacement in _SIGN_RULES:
        if trigger in text:
            text = _compiled(pattern).sub(replacement, text)
    if _ANY_WORD.search(text):
        for pattern, replacement in _WORD_RULES:
            text = _compiled(pattern).sub(replacement, text)
    return plain_calculus(plain_unit(plain_numbers(text, commas)))


def _plain_characters(text: str) -> str:
    text = _SCRIPT.sub(lambda m: f"^{{{m[1]}}}" if m[1] else f"_{{{m[3]}}}", text)
    text = text.replace("ᵧ", "y")  # It is a gamma by name, and is typed for the lowered y that Unicode lacks.
    text = re.sub("[¼-¾⅐-⅞]", lambda m: "\\frac{" + unicodedata.normalize("NFKD", m[0]).replace("⁄", "}{") + "}", text)
    text = re.sub("[①-⑨]", lambda m: f"{WIDE}({unicodedata.digit(m[0])}) ", text).replace("∛", "\\cbrt ")
    # Twice: first for what NFKC would spoil, then for what it leaves, such as the minus of a superscript.
    return unicodedata.normalize("NFKC", text.translate(_CHARACTERS)).translate(_CHARACTERS)


def _check_depth(text: str) -> None:
    if len(text) > MAX_DEPTH:
        depth = 0
        for bracket in _BRACKET.findall(text):
            depth += 1 if bracket in "([{⟦" else -1
            if depth > MAX_DEPTH:
                raise UnreadableError("it is nested too deeply")
