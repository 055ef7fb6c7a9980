"""Random pages: a step that needs some words passes with them and lists them, and with nothing less."""

import random

import pytest

import derive

PAGES = 25
PASSING = {"proved", "tested"}
# A name, what a pass lists, the quality in English, Korean and Chinese, and a step that needs it.
NEEDS = [
    ("A", "A is symmetric", ("symmetric", "대칭 행렬", "对称矩阵"), r"x^\top A y = y^\top A x"),
    ("S", "S is skew-symmetric", ("skew-symmetric", "반대칭 행렬", "反对称矩阵"), r"x^\top S y = -y^\top S x"),
    ("Q", "Q is orthogonal", ("an orthogonal matrix", "직교 행렬", "正交矩阵"), r"\|Q x\|^2 = x^\top x"),
    ("P", "P is idempotent", ("idempotent", "멱등 행렬", "幂等矩阵"), r"P P x + x = (P + I) x"),
    ("u", "u has unit length", ("a unit vector", "단위 벡터", "单位向量"), r"u u^\top u = u"),
    ("y", "y is one-hot", ("one-hot", "원-핫 벡터", "独热向量"), r"y^\top y = \mathbf{1}^\top y"),
    ("c", "c is positive", ("positive", "양수", "正数"), r"|c x| = c |x|"),
    ("f", "f is convex", ("convex", "볼록 함수", "凸函数"), r"2 f(x + y) \le f(2 x) + f(2 y)"),
]
# For each language: ways to state it, ways not to, and sentences that say nothing of it. F is the step.
STATING = (
    ["Let N be Q. Then F", "Since N is Q, F", "We have F because N is Q.", "If N is Q, then F", "F where N is Q."],
    ["N는 Q이다. 따라서 F", "N가 Q이므로 F", "N가 Q라고 하자. F", "F 여기서 N는 Q이다."],
    ["设 N 是Q，则 F", "由于 N 是Q，F", "F 其中 N 是Q。", "如果 N 是Q，那么 F"],
)
WITHHOLDING = (
    [
        *("N is not Q. F", "N need not be Q, and F", "N may be Q. F", "If N were Q, F", "Is N Q? F"),
        *("Show that N is Q. F", "Unless N is Q, F", "F only if N is Q.", "N is called Q if F", "N is Q if F"),
        *("We do not assume that N is Q. F", "Whether or not N is Q, F", "If N is Q, all is well. Here comes more. F"),
        *("Let N be Q. Later on, N is no longer Q. F", "Suppose N is Q, which it is not. F", "F so N is Q."),
    ],
    ["N는 Q가 아니다. F", "N가 Q일 필요는 없다. F", "N가 Q일 수도 있다. F", "N가 Q임을 보여라. F", "N는 Q인가? F"],
    ["N 不是Q。F", "N 不一定是Q。F", "N 可能是Q。F", "证明 N 是Q。F", "N 是Q吗？F", "我们并不假设 N 是Q。F"],
)
NEUTRAL = (
    ["We go step by step.", "The model has many layers.", "This is used in training."],
    ["하나씩 계산해 보자.", "이 식은 자주 쓰인다."],
    ["下面逐步计算。", "这个式子很常用。"],
)


def verdict_of(frame, seed, folder):
    rng = random.Random(seed)
    (name, listed, qualities, step), language = rng.choice(NEEDS), rng.randrange(3)
    parts = {"N": f"${name}$", "Q": qualities[language], "F": f"\n\n$${step}$$\n\n"}
    sentence = "".join(parts.get(character, character) for character in frame(rng, language))
    text = " ".join((rng.choice(NEUTRAL[language]), sentence, rng.choice(NEUTRAL[language])))
    (folder / "page.md").write_text(text, encoding="utf-8")
    return derive.check_files([folder / "page.md"])[-1], listed, text


@pytest.mark.parametrize("seed", range(PAGES))
def test_words_that_are_needed_give_a_pass_and_are_listed(seed, tmp_path):
    result, listed, text = verdict_of(lambda rng, language: rng.choice(STATING[language]), seed, tmp_path)
    assert result.verdict in PASSING, text
    assert listed in result.assumptions, text
    assert verdict_of(lambda *_: "F", seed, tmp_path)[0].verdict not in PASSING


@pytest.mark.parametrize("seed", range(2 * PAGES))
def test_a_denial_or_a_hedge_never_gives_a_pass(seed, tmp_path):
    result, _, text = verdict_of(lambda rng, language: rng.choice(WITHHOLDING[language]), seed, tmp_path)
    assert result.verdict not in PASSING, text
