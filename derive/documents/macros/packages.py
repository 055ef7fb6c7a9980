r"""What packages' commands stand for, in plain LaTeX.

A table applies only once its package is asked for, since elsewhere `\dv` may be a dimension and `\vb` a bias.
"""

_TAKE_A_POWER = "sin cos tan cot sec csc sinh cosh tanh log ln".split()

PACKAGES = {
    "physics": r"""
        \def\physicspower#1{\IfValueT{#1}{^{#1}}}
        \NewDocumentCommand\dv{s o m g}{\IfValueTF{#4}
            {\frac{d\physicspower{#2}#3}{d#4\physicspower{#2}}}{\frac{d\physicspower{#2}}{d#3\physicspower{#2}}}}
        \NewDocumentCommand\pdv{s o m g g}{\IfValueTF{#5}{\frac{\partial^2#3}{\partial#4\partial#5}}{\IfValueTF{#4}
            {\frac{\partial\physicspower{#2}#3}{\partial#4\physicspower{#2}}}
            {\frac{\partial\physicspower{#2}}{\partial#3\physicspower{#2}}}}}
        \NewDocumentCommand\dd{o}{\,d\physicspower{#1}}
        \let\derivative\dv \let\partialderivative\pdv \let\pderivative\pdv \let\differential\dd
        \def\grad{\nabla} \let\gradient\grad \def\div{\nabla\cdot} \def\curl{\nabla\times}
        \NewDocumentCommand\qty{g}{\IfValueT{#1}{\left\{#1\right\}}} \let\quantity\qty
        \DeclarePairedDelimiter\pqty() \DeclarePairedDelimiter\bqty[] \DeclarePairedDelimiter\Bqty\{\}
        \DeclarePairedDelimiter\vqty\lvert\rvert \DeclarePairedDelimiter\expval\langle\rangle \let\ev\expval
        \NewDocumentCommand\eval{s g d(| d[|}{\IfValueT{#2}{\left.#2\right|}\IfValueT{#3}{\left.#3\right|}
            \IfValueT{#4}{\left.#4\right|}}
        \let\evaluated\eval
        \def\order#1{\mathcal{O}(#1)} \def\flatfrac#1#2{#1/#2}
        \NewDocumentCommand\vb{s m}{\mathbf{#2}} \NewDocumentCommand\va{s m}{\vec{\mathbf{#2}}}
        \NewDocumentCommand\vu{s m}{\hat{\mathbf{#2}}} \def\vdot{\cdot} \def\cross{\times}
        \NewDocumentCommand\ip{s m g}{\langle#2, \IfValueTF{#3}{#3}{#2}\rangle} \let\innerproduct\ip
        \def\pmqty#1{\begin{pmatrix}#1\end{pmatrix}} \def\bmqty#1{\begin{bmatrix}#1\end{bmatrix}}
        \def\vmqty#1{\begin{vmatrix}#1\end{vmatrix}} \let\mdet\vmqty
        \NewDocumentCommand\mqty{g o d() d||}{\IfValueT{#1}{\begin{matrix}#1\end{matrix}}\IfValueT{#2}{\bmqty{#2}}
            \IfValueT{#3}{\pmqty{#3}}\IfValueT{#4}{\vmqty{#4}}}
        \NewDocumentCommand\qq{s m}{\quad\text{#2}\quad} \def\qc{,\quad}
    """
    + "".join(rf"\def\q{word}{{\qq{{{word}}}}}" for word in "and or if for all then else otherwise given".split())
    # `\sin[2](x)` is a square, and `\sin[x]` is not.
    + "".join(
        rf"\let\physics{name}\{name}"
        rf"\RenewDocumentCommand\{name}{{o}}{{\physics{name}\IfValueT{{#1}}{{\physicsof{{#1}}}}}}"
        for name in _TAKE_A_POWER
    )
    + r"\NewDocumentCommand\physicsof{m d()}{\IfValueTF{#2}{^{#1}(#2)}{[#1]}}",
    "breqn": r"\NewDocumentCommand\condition{s o m}{,\quad\text{#3}}",
    "braket": r"\def\Set#1{\{#1\}} \let\set\Set",
    **dict.fromkeys(
        ("esdiff", "diffcoeff"),
        r"""\def\diffpower#1{\IfValueT{#1}{^{#1}}}
        \NewDocumentCommand\diff{o m m}{\frac{d\diffpower{#1}#2}{d#3\diffpower{#1}}}
        \NewDocumentCommand\diffp{o m m}{\frac{\partial\diffpower{#1}#2}{\partial#3\diffpower{#1}}}""",
    ),
    "siunitx": r"\NewDocumentCommand\num{o m}{#2}",
    "mleftright": r"\def\mleft{\left} \def\mright{\right}",
    "empheq": r"\newenvironment{empheq}[2][]{\begin{align}}{\end{align}}",
    "cases": r"\newenvironment{numcases}[1]{\[#1\begin{cases*}}{\end{cases*}\]}",
}
