"""What authors usually mean by a letter. A habit breaks a tie: a declaration, or the use of a name, comes first."""


def _row(letters: str) -> frozenset[str]:
    return frozenset(letters.split())


# Subscripts and superscripts.
INDEX = _row(r"i j k l m n t \ell \tau")
LAST_INDEX = _row("K L M N T")
SPARE_INDEX = _row("a b c d f g h o p q r s u v w y")  # an index only where its use shows it
ENTRY_INDEX = _row("i j k")
LAYER = _row(r"l L \ell")
TIME = _row(r"t T \tau")
ITERATION = _row("k t n i")
ITERATES = _row(r"d f g u v w x y z \theta")  # counted from above, once one of them is
SIZE = ("n", "N", "d", "D", "p", "m", "k", "K", "M")  # likeliest first
COUNT = INDEX | LAST_INDEX | frozenset(SIZE)
RAISED_LABELS = {"W": _row("Q K V O"), **dict.fromkeys("VQAJd", _row(r"\pi"))}  # `W^Q` is no power of W

# Numbers and arrays.
NUMBER = _row(r"\epsilon \lambda \alpha \eta \tau \Delta c m n N")  # it stays one when it is added to an array
RATE = _row(r"e \alpha \beta \gamma \lambda \eta \rho")  # its superscript is a power
CONSTANT = _row(r"a b c k C K \alpha \beta \gamma \lambda \mu \sigma \eta \theta \rho \tau \pi n m N")
POSITIVE = _row(r"\sigma \eta \lambda \epsilon \varepsilon \tau n m N M K T d r")
SCALE = POSITIVE | _row(r"c C L D G B R \alpha \beta \gamma \delta \kappa \mu \rho")  # positive, in a bound
THRESHOLD = SCALE - {r"\mu"} | _row("a k s t u")  # positive, in a tail bound
FRACTION = _row(r"p t \alpha \beta \gamma \lambda \rho")  # often beside 1 less itself
SMALL = _row(r"h \epsilon \varepsilon \delta \eta \alpha")
DEVIATION = _row(r"\sigma s \tau")  # its square is a name
PARAMETER = _row(r"\theta \phi \varphi \psi \Theta \vartheta \omega")
WEIGHTS = _row(r"w W \beta")
LAYER_MATRIX = _row("W U V A")  # the bias beside its product is a vector
MATRIX = _row("A B")  # where the words speak of matrices
SYMMETRIC = _row(r"\Sigma \Lambda D")
ORTHOGONAL = _row("O Q U V")
LABEL = _row("y t Y T")
LOSS = _row(r"L J \ell E R \Omega")
LOSS_WORDS = _row("loss cost error objective risk")
HIDDEN = _row("a h z A H Z")

# Functions.
FUNCTION = _row(r"f g h F G J L \ell \phi \varphi \psi \Phi \sigma \Omega \Gamma")
ESTIMATE = (r"\hat", r"\bar", r"\tilde")  # accents
ANY_FUNCTION = _row("f g h")
ACTIVATION = _row(r"f g h \phi \varphi \psi \sigma \rho")

# Probability.
DENSITY = _row(r"p q P \mathbb{P} \mathrm{Pr} \mathrm{Prob} \mathrm{P} \mathbf{P}")
RANDOM_CAPITAL = _row("X Y Z U V W S R T")
DATA = _row(r"D \mathcal{D} S \mathcal{S} B \mathcal{B}")  # sets of examples
EVENT = _row(r"A B C D E F G H \Omega \mathcal{E}")
RANDOM = _row(r"x y z w \epsilon \varepsilon \xi")
GREEK_VARIABLE = _row(r"\xi \eta \zeta \theta \tau")  # random, where its variance is taken
NOISE = _row(r"\epsilon \varepsilon \xi e")
EXPECTATION = _row(r"E \mathbb{E} \mathbf{E} \mathrm{E}")

# Whole symbols, in their fonts.
ONES = _row(r"\mathbf{1} \mathbb{1} \vec{1}")
ZEROS = _row(r"\mathbf{0} \vec{0}")
IDENTITY = _row(r"I \mathbf{I} \mathbb{I} \mathrm{Id}")
INDICATOR = ONES | _row(r"\mathbb{I} I \mathbf{I} \delta \chi")
TRANSPOSE = _row(r"\top T")
REALS = _row(r"\mathbb{R} \mathbf{R} R \Re \mathcal{R}")
