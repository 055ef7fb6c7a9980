"""What each LaTeX command and Unicode character stands for."""


def _pairs(table: str) -> dict[str, str]:
    words = table.split()
    return dict(zip(words[::2], words[1::2], strict=True))


# Canonical command -> character. Other spellings are in ALIASES.
GREEK = _pairs(r"""
    \alpha α \beta β \gamma γ \delta δ \epsilon ϵ \varepsilon ε \zeta ζ \eta η \theta θ \vartheta ϑ \iota ι \kappa κ
    \varkappa ϰ \lambda λ \mu μ \nu ν \xi ξ \omicron ο \pi π \varpi ϖ \rho ρ \varrho ϱ \sigma σ \varsigma ς \tau τ
    \upsilon υ \phi ϕ \varphi φ \chi χ \psi ψ \omega ω \Gamma Γ \Delta Δ \Theta Θ \Lambda Λ \Xi Ξ \Pi Π \Sigma Σ
    \Upsilon Υ \Phi Φ \Psi Ψ \Omega Ω
""")
LETTERS = GREEK | _pairs(r"\ell ℓ \hbar ℏ \imath ı \jmath ȷ \aleph ℵ")
BIG_OPERATORS = _pairs(r"""
    \sum ∑ \prod ∏ \int ∫ \iint ∬ \iiint ∭ \oint ∮ \bigcup ⋃ \bigcap ⋂ \bigoplus ⨁ \bigotimes ⨂ \bigodot ⨀
    \bigvee ⋁ \bigwedge ⋀ \coprod ∐
""")
INTEGRALS = {r"\iint": 2, r"\iiint": 3}  # each with its number of signs
SYMBOLS = BIG_OPERATORS | _pairs(r"""
    \partial ∂ \nabla ∇ \infty ∞ \top ⊤ \dots … \dagger † \emptyset ∅ \neg ¬ \exists ∃ \angle ∠ \triangle △ \square □
    \# # \sharp ♯ \complement ∁ \circledast ⊛ \diamond ⋄ \flat ♭ \natural ♮ \ddagger ‡
""")
OPERATORS = _pairs(r"""
    \cdot ⋅ \times × \odot ⊙ \oslash ⊘ \otimes ⊗ \oplus ⊕ \ominus ⊖ \circ ∘ \cup ∪ \cap ∩ \setminus ∖ \wedge ∧ \vee ∨
""")
SIGNS = _pairs(r"\pm ± \mp ∓")
RELATION_SIGNS = _pairs(r"""
    \le ≤ \ge ≥ \ne ≠ \approx ≈ \propto ∝ \sim ∼ \equiv ≡ \in ∈ \notin ∉ \subset ⊂ \leftarrow ← \to → \mapsto ↦
    \succ ≻ \succeq ⪰ \prec ≺ \preceq ⪯ \ll ≪ \gg ≫ \lesssim ≲ \gtrsim ≳ \perp ⊥
""")
BRACKETS = _pairs(r"\{ { \} } \langle ⟨ \rangle ⟩ \lfloor ⌊ \rfloor ⌋ \lceil ⌈ \rceil ⌉ \| ‖")
# Commands that are drawn in their own way, and read as another command or as a connective.
VARIANTS = _pairs(r"""
    \cdots ⋯ \vdots ⋮ \ddots ⋱ \ast ∗ \star ⋆ \bullet ∙ \div ÷ \mid ∣
    \parallel ∥ \subseteq ⊆ \simeq ≃ \cong ≅ \triangleq ≜ \coloneqq ≔ \eqqcolon ≕ \doteq ≐
    \leqslant ⩽ \geqslant ⩾ \succcurlyeq ≽ \preccurlyeq ≼ \prime ′ \longrightarrow ⟶ \longleftarrow ⟵ \Rightarrow ⇒
    \implies ⟹ \Leftrightarrow ⇔ \iff ⟺ \Leftarrow ⇐ \forall ∀ \therefore ∴ \because ∵ \supset ⊃
    \supseteq ⊇ \ni ∋ \leftrightarrow ↔ \uparrow ↑ \downarrow ↓ \intercal ⊺
""")
CHARACTER_OF = LETTERS | SYMBOLS | OPERATORS | SIGNS | RELATION_SIGNS | BRACKETS | VARIANTS
COMMAND_OF = {character: command for command, character in CHARACTER_OF.items() if not character.isascii()}
COMMAND_OF |= _pairs(r"""
    − - – - ‐ - ‑ - · \cdot • \cdot µ \mu ∆ \Delta √ \sqrt
    ’ ' 〈 \langle 〉 \rangle ≦ \le ≧ \ge ∕ / ⁄ / ⟂ \perp ⫫ \perp ∊ \in
""")

ALIASES = _pairs(r"""
    \leq \le \leqslant \le \leqq \le <= \le \geq \ge \geqslant \ge \geqq \ge >= \ge \neq \ne != \ne == = \lt < \gt >
    << \ll >> \gg \simeq \approx \cong \approx \approxeq \approx \thickapprox \approx \thicksim \sim \varpropto \propto
    \triangleq := \coloneqq := \coloneq := \doteq := \defeq := \eqdef := \eqqcolon =: \colon : \vcentcolon :
    \subseteq \subset \subsetneq \subset \gets \leftarrow \longleftarrow \leftarrow \rightarrow \to -> \to
    \longrightarrow \to \rarr \to \larr \leftarrow \longmapsto \mapsto \succcurlyeq \succeq \preccurlyeq \preceq
    \lessapprox \lesssim \gtrapprox \gtrsim \bot \perp \isin \in
    \indep \perp \independent \perp \upmodels \perp \Perp \perp \Vbar \perp \searrow \downarrow \nearrow \uparrow
    \sqcup \cup \uplus \cup \bigsqcup \bigcup \biguplus \bigcup \smallsetminus \setminus
    \ldots \dots \cdots \dots \vdots \dots \ddots \dots \dotsc \dots \dotsb \dots \dotsm \dots \dotso \dots ... \dots
    \ast * \star * \bullet \cdot \cdotp \cdot \centerdot \cdot \sdot \cdot \div / \slash / \backslash \setminus
    \land \wedge \lor \vee \lnot \neg \mod \bmod \intercal \top \dag \dagger \varnothing \emptyset \infin \infty
    \triangledown \nabla \bigtriangledown \nabla \prime ' \% %
    \lbrace \{ \rbrace \} \lbrack [ \rbrack ] \lparen ( \rparen ) \lang \langle \rang \rangle
    \vert | \mid | \Vert \| \parallel \|
    \varGamma \Gamma \varDelta \Delta \varTheta \Theta \varLambda \Lambda \varXi \Xi \varPi \Pi \varSigma \Sigma
    \varPhi \Phi \varPsi \Psi \varOmega \Omega
    \dfrac \frac \tfrac \frac \cfrac \frac \nicefrac \frac \sfrac \frac \dbinom \binom \tbinom \binom
    \widehat \hat \widetilde \tilde \overline \bar \overrightarrow \vec \widecheck \check
    \hdots \dots \dotsi \dots \colonequals := \equalscolon =: \mfrac \frac \Vec \vec \Hat \hat \Bar \bar \Tilde \tilde
    \Dot \dot \Ddot \ddot \Check \check \Breve \breve \vartriangle \Delta \bigtriangleup \Delta
    \llbracket [ \rrbracket ] \cr \\ \newline \\ \stackrel \overset
""") | {rf"\{up}{name[1:].lower()}": name for name in GREEK for up in ["Up" if name[1].isupper() else "up"]}

# Command -> combining character.
ACCENTS = {
    r"\hat": "\u0302", r"\tilde": "\u0303", r"\bar": "\u0304", r"\breve": "\u0306", r"\dot": "\u0307",
    r"\ddot": "\u0308", r"\mathring": "\u030a", r"\check": "\u030c", r"\underline": "\u0332", r"\vec": "\u20d7",
    r"\acute": "\u0301", r"\grave": "\u0300",
}  # fmt: skip

BOLD, UPRIGHT, ITALIC = r"\mathbf", r"\mathrm", r"\mathit"
FONTS = _pairs(r"""
    \mathbf \mathbf \bm \mathbf \boldsymbol \mathbf \pmb \mathbf \bold \mathbf \mathbfit \mathbf \symbf \mathbf
    \mathbb \mathbb \mathbbm \mathbb \mathds \mathbb \Bbb \mathbb \vvmathbb \mathbb
    \mathcal \mathcal \mathscr \mathscr
    \mathfrak \mathfrak \mathrm \mathrm \mathsf \mathrm \mathtt \mathrm \mathup \mathrm \operatorname \mathrm
    \mathit \mathit \mathnormal \mathit \operatornamewithlimits \mathrm
""")
# These take no argument: they last to the end of their group.
FONT_SWITCHES = _pairs(r"\bf \mathbf \rm \mathrm \sf \mathrm \tt \mathrm \it \mathit \cal \mathcal")
TEXT_COMMANDS = frozenset(
    r"\text \textrm \textit \textbf \textsf \texttt \textsc \textup \textnormal \mbox \hbox \emph \intertext "
    r"\shortintertext".split()
)

# Widths in word spaces. From GAP_WIDTH on, a space may part two statements.
SPACES = {
    "~": 1.0, "\\ ": 1.0, r"\;": 1.0, r"\:": 0.7, r"\>": 0.7, r"\,": 0.5, r"\!": -0.5, r"\space": 1.0,
    r"\thinspace": 0.5, r"\medspace": 0.7, r"\thickspace": 1.0, r"\enspace": 2.0, r"\quad": 4.0, r"\qquad": 8.0,
    r"\enskip": 2.0, r"\hfill": 8.0, r"\negthinspace": -0.5,
}  # fmt: skip
GAP_WIDTH = 2.0

SIZES = frozenset(rf"\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m"))
# Commands that change only the look, by how many arguments go with them.
INVISIBLE = dict.fromkeys(
    r"\displaystyle \textstyle \scriptstyle \scriptscriptstyle \limits \nolimits \nonumber \notag \middle \hline "
    r"\hdashline \tiny \scriptsize \footnotesize \small \normalsize \large \Large \LARGE \huge \Huge \strut \mathstrut "
    r"\allowbreak \nobreak \displaybreak \relax \qed \qedhere \blacksquare \checkmark \protect \boldmath \/ "
    r"\pagebreak \nopagebreak \linebreak \nolinebreak \pause \unboldmath \* "
    r"\MoveEqLeft \footnotemark \delimsize \normalfont \allowdisplaybreaks".split(),
    0,
) | dict.fromkeys(
    r"\label \tag \color \textcolor \colorbox \phantom \vphantom \hphantom \vspace \eqref \ref \cite \require \cline "
    r"\mathcolor \htmlClass \class \cssId \href \footnote \stepcounter \refstepcounter \noalign".split(),
    1,
) | {r"\addtocounter": 2, r"\setcounter": 2}  # fmt: skip
TAKE_AN_OPTION = frozenset(
    r"\MoveEqLeft \displaybreak \allowdisplaybreaks \pagebreak \nopagebreak \linebreak \nolinebreak "
    r"\footnotemark".split()
)
# Commands that set `$…$` in a box, by how many arguments come before that.
BOXES = {r"\fbox": 0, r"\makebox": 0, r"\scalebox": 1, r"\raisebox": 1, r"\adjustbox": 1, r"\resizebox": 2}
COLOURS = frozenset({r"\color", r"\textcolor", r"\mathcolor", r"\colorbox"})
# Commands that stand for their argument.
WRAPPERS = frozenset(
    r"\boxed \mathop \mathrel \mathbin \mathord \mathopen \mathclose \mathpunct \mathinner \smash \mathclap \mathllap "
    r"\mathrlap \ensuremath \lefteqn \shoveleft \shoveright \cancel \bcancel \xcancel \bbox "
    r"\hiderel \eqalign \mathsmaller \mathlarger \medmath".split()
)

FUNCTION_COMMANDS = frozenset(
    "log ln lg exp sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan max min sup inf lim limsup liminf "
    "det dim ker deg gcd arg Pr argmin argmax tr Tr trace diag rank sign sgn softmax Var Cov erf".split()
)
# Macros that KaTeX has, or that nearly every author defines alike.
SHORTHANDS = _pairs(r"""
    \R \mathbb{R} \reals \mathbb{R} \Reals \mathbb{R} \RR \mathbb{R} \N \mathbb{N} \Z \mathbb{Z} \E \mathbb{E} \dd d
""")

ALIGNMENTS = frozenset(
    "align aligned alignat alignedat flalign split gather gathered eqnarray equation multline multlined displaymath "
    "math subequations dmath IEEEeqnarray".split()
)
MATRICES = _pairs(
    "matrix .. smallmatrix .. array .. subarray .. pmatrix () bmatrix [] Bmatrix {} vmatrix || Vmatrix ‖‖"
)
CASES = frozenset({"cases", "dcases", "rcases"})
