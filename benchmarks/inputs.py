"""What is measured. The first entry of each list only warms a tool up, and is not timed."""

import random
from string import Template

FORMULAS = [
    r"\frac{u + 1}{v} + \sqrt{u} + \ln(u) + \sin(v)^2",
    r"a^2 + 2ab + b^2",
    r"\frac{1}{1 + e^{-z}}",
    r"\frac{(x - \mu)^2}{2\sigma^2}",
    r"\sqrt{b^2 - 4ac}",
    r"-y \ln(p) - (1 - y) \ln(1 - p)",
    r"w - \alpha g - \frac{\alpha \lambda}{m} w",
    r"\frac{e^{z} - e^{-z}}{e^{z} + e^{-z}}",
    r"\frac{m}{\sqrt{v} + \epsilon}",
    r"\sin(x) \cos(y) + \cos(x) \sin(y)",
    r"\frac{1}{2} \ln\left(\frac{s^2}{t^2}\right) + \frac{t^2 + (a - b)^2}{2 s^2} - \frac{1}{2}",
    r"\frac{1 - \beta^{t}}{1 - \beta}",
    r"x^3 - 3x^2 y + 3x y^2 - y^3",
]

# Each is a left side, a right side that equals it, and that right side with one slip.
CLAIMS = [
    (r"(\sin(u) + 1)^2", r"\sin(u)^2 + 2 \sin(u) + 1", r"\sin(u)^2 + 3 \sin(u) + 1"),
    (r"(a - b)^2", r"a^2 - 2ab + b^2", r"a^2 + 2ab + b^2"),
    (r"(x + y)^3", r"x^3 + 3x^2 y + 3x y^2 + y^3", r"x^3 + 3x^2 y + 3x y + y^3"),
    (r"\frac{1}{a} - \frac{1}{b}", r"\frac{b - a}{ab}", r"\frac{a - b}{ab}"),
    (r"1 - \frac{1}{1 + e^{-z}}", r"\frac{1}{1 + e^{z}}", r"\frac{1}{1 - e^{z}}"),
    (r"\frac{x^2 - y^2}{x - y}", r"x + y", r"x - y"),
    (r"\sin(2x)", r"2 \sin(x) \cos(x)", r"\sin(x) \cos(x)"),
    (r"\cos(2x)", r"1 - 2 \sin(x)^2", r"1 + 2 \sin(x)^2"),
    (r"\frac{p}{1 - p} + 1", r"\frac{1}{1 - p}", r"\frac{1}{1 + p}"),
    (r"(1 - t)^2 + s^2 - 1 - s^2", r"t^2 - 2t", r"t^2 - t"),
    (r"e^{a} e^{b - a}", r"e^{b}", r"e^{-b}"),
    (r"\frac{e^{z} - e^{-z}}{e^{z} + e^{-z}}", r"\frac{2}{1 + e^{-2z}} - 1", r"\frac{2}{1 + e^{-z}} - 1"),
    (r"\frac{1}{n} - \frac{1}{n + 1}", r"\frac{1}{n^2 + n}", r"\frac{1}{n^2 - n}"),
]

SHAPES = [
    r"X \in \mathbb{R}^{m \times n}",
    r"A \in \mathbb{R}^{n \times n}",
    r"W \in \mathbb{R}^{n \times k}",
    r"Y \in \mathbb{R}^{m \times k}",
    r"V \in \mathbb{R}^{k \times k}",
    r"w \in \mathbb{R}^n",
    r"y \in \mathbb{R}^m",
]
# The peers build the same costs, under the same names, in jobs.py.
COSTS = {
    "warm-up": (r"y^\top X w + w^\top w", "w"),
    "quadratic form": (r"w^\top A w", "w"),
    "least squares": (r"\|Xw - y\|^2", "w"),
    "ridge": (r"\frac{1}{2}\|Xw - y\|^2 + \frac{1}{10}\|w\|^2", "w"),
    "matrix least squares": (r"\|XW - Y\|_F^2", "W"),
    "trace form": (r"\operatorname{tr}(W^\top A W)", "W"),
    "Rayleigh quotient": (r"\frac{w^\top A w}{w^\top w}", "w"),
    "Poisson": (r"\sum_{i=1}^m \exp((Xw)_i) - y^\top X w", "w"),
    "logistic": (r"\sum_{i=1}^m \log(1 + \exp((Xw)_i)) - y^\top X w", "w"),
    "softmax": (r"-y^\top \log \operatorname{softmax}(Xw)", "w"),
    "two layers": (r"\|\tanh(XW) V - Y\|_F^2", "W"),
    "Gaussian": (r"\log \det A + w^\top A^{-1} w", "A"),
}

_SECTIONS = r"""
Let $$$X \in \mathbb{R}^{m \times n}$$, $$$w \in \mathbb{R}^n$$ and $$$y \in \mathbb{R}^m$$.
With a weight $$$a > 0$$ the cost is

\[ J = \frac{1}{$k}\|$X $w - $y\|^2 + $a \|$w\|^2 \]

where $$$w$$ is learned, and $$$X$$ and $$$y$$ are given. Its gradient is

\[ \nabla_{$w} J = \frac{2}{$k} $X^\top ($X $w - $y) + 2 $a $w. \]
---
For numbers $$$a$$ and $$$b$$, both of any sign, expand the square:

\begin{align}
($a + $k $b)^2 - $a^2 &= 2 \cdot $k $a $b + $k^2 $b^2 \\
&= $k $b \, (2 $a + $k $b)
\end{align}

Take $$$a = 1$$ as an example, and note that $$$k \cdot 3 = $triple$$.
---
Define $$s(z) = \frac{1}{1 + e^{-$k z}}$$, which maps any $$z$$ into $$(0, 1)$$. Its slope is

\[ \frac{d s(z)}{dz} = $k s(z) (1 - s(z)), \]

so a step $$z \leftarrow z - $a s(z)$$ is small when $$|z|$$ is large.
---
Let $$$X, B \in \mathbb{R}^{n \times n}$$. The trace of $$$X$$ is the sum of its diagonal, and

\[ \|$X - $k B\|_F^2 = \operatorname{tr}($X^\top $X) - 2 \cdot $k \operatorname{tr}($X^\top B) + $k^2 \|B\|_F^2. \]

In general $$$X B \ne B $X$$, though the rank $$r$$ has $$r \le n$$.
---
Let $$$w \in \mathbb{R}^n$$ have entries $$${w}_i$$, and let $$\mu = \frac{1}{n}\sum_{i=1}^n ${w}_i$$. Then

\[ \sum_{i=1}^n (${w}_i - $k \mu)^2 = \sum_{i=1}^n ${w}_i^2 + ($k^2 - 2 \cdot $k) n \mu^2. \]

A model $$f$$ with parameters $$\theta$$ is fitted by solving $$\nabla_\theta f = 0$$.
""".split("---")
_SLIP = "A tired author writes\n\n\\[ ($a - $k $b)^2 = $a^2 + 2 \\cdot $k $a $b + $k^2 $b^2. \\]\n"


def page(sections: int, seed: int = 0) -> str:
    """A page of a textbook, with about six formulas a section. One section in twenty has an error."""
    chance = random.Random(seed)
    parts = []
    for number in range(sections):
        k = chance.randint(2, 40)
        names = {
            "X": chance.choice("XAMZ"),
            "w": chance.choice("wuv"),
            "y": chance.choice("yt"),
            "a": chance.choice([r"\alpha", r"\lambda", "c"]),
            "b": chance.choice([r"\beta", "q", "p"]),
        }
        template = _SLIP if number % 20 == 7 else _SECTIONS[number % len(_SECTIONS)]
        parts.append(f"# Section {number + 1}\n" + Template(template).substitute(names, k=k, triple=3 * k))
    return "\n".join(parts)


def chain(steps: int) -> str:
    rows = (rf"&= (a + b + {k})(a + b - {k}) + {k * k}" for k in range(1, steps + 1))
    return "\\begin{align}\n(a + b)^2 " + " \\\\\n".join(rows) + "\n\\end{align}\n"


def network(layers: int) -> tuple[str, str, list[str]]:
    """A cost, the weight of its first layer, and the statements that define it."""
    let = [r"h_0 \in \mathbb{R}^n", r"y \in \mathbb{R}^n"]
    for k in range(1, layers + 1):
        let += [rf"W_{{{k}}} \in \mathbb{{R}}^{{n \times n}}", rf"h_{{{k}}} = \tanh(W_{{{k}}} h_{{{k - 1}}})"]
    return rf"\|h_{{{layers}}} - y\|^2", "W_{1}", let


def definitions(count: int) -> str:
    """Each name is made from the one before, and has a claim that needs it."""
    lines = (f"$$a_{{{k + 1}}} = a_{{{k}}} + {k}$$ So $a_{{{k + 1}}} - a_{{{k}}} = {k}$." for k in range(1, count + 1))
    return "\n\n".join(lines)


def premises(count: int) -> str:
    lines = (rf"Let $c_{{{k}}} > {k}$. Then $$\sqrt{{c_{{{k}}}^2}} + 1 = c_{{{k}}} + 1$$" for k in range(1, count + 1))
    return "\n\n".join(lines)


# The first of each kind only warms up.
EXPECTATIONS = [
    r"\mathbb{E}[2X + 1] = 2 \mathbb{E}[X] + 1",
    r"\mathbb{E}[(X - \mathbb{E}[X])^2] = \mathbb{E}[X^2] - \mathbb{E}[X]^2",
    r"\mathbb{E}[\mathbb{E}[X \mid Y]] = \mathbb{E}[X]",
    r"\operatorname{Var}(X + Y) = \operatorname{Var}(X) + \operatorname{Var}(Y) + 2 \operatorname{Cov}(X, Y)",
]
BATCH = [
    r"X \in \mathbb{R}^{B \times T \times n}",
    r"W \in \mathbb{R}^{n \times k}",
    r"Y \in \mathbb{R}^{B \times T \times k}",
]
BATCHED_COSTS = [
    r"\sum_{b=1}^B \sum_{t=1}^T \sum_{j=1}^k \sum_{i=1}^n Y_{btj} X_{bti} W_{ij}",
    r"\sum_{b=1}^B \sum_{t=1}^T \sum_{j=1}^k (\sum_{i=1}^n X_{bti} W_{ij} - Y_{btj})^2",
    r"\sum_{b=1}^B \sum_{t=1}^T \sum_{j=1}^k Y_{btj} \tanh(\sum_{i=1}^n X_{bti} W_{ij})",
]
HOLES = [
    r"\arg\min_x (x - 1)^2 = ?",
    r"\arg\min_w \|Xw - y\|^2 + \|w\|^2 = ?",
    r"\arg\min_x (x^4 - 2x^2 + 1) = ?",
    r"\int_0^1 x e^x \, dx = ?",
]
