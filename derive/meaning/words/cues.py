"""Words that show what a formula is for, in English, Korean and Chinese. None of them is a premise."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from derive.documents.model import Formula

_DENIAL = r"(?:not|cannot|never|fails?|differs?|\w+n't)\b"
# Each cue: English, at the start of a word; then Korean and Chinese, anywhere.
CUES: dict[str, tuple[str, str]] = {
    # What follows is a condition, or an equation to solve.
    "supposing": (
        r"suppos|assum|if\b|iff\b|either|when\b|whenever|unless|provided|solv|roots?\b|set(ting)?\b|equating|requir"
        r"|constrain|subject to|such that|so that|satisf|condition|special case|impos|demand|wants?\b|need\b|for which"
        r"|must have",
        "가정|만족|조건|방정식|假设|假定|如果|满足|使得|条件|方程|令",
    ),
    "setting": (
        r"suppos|assum|if\b|when\b|solv|set(ting)?\b|equating|requir|such that|satisf|condition",
        "가정|假设|令",
    ),
    # What follows holds only while the text speaks of that case.
    "case": (
        r"if\b|when\b|whenever|unless|either|case\b|for example|for instance|e\.g|at\b|near\b|until|otherwise",
        "예를 들|경우|如果|例如|比如|当|若",
    ),
    "one case": (
        r"if\b|when\b|otherwise|else\b|region|regime|branch|diagonal|(correct|true|target|other|wrong) class",
        "경우|일 때|구간|대각|如果|当|否则|区域|区间|对角",
    ),
    # The formula that was given before may not be the one that is meant now.
    "varying": (
        r"instead|alternativ|simplicity|drop|pretend|estimator|would (get|be|have)|add(ing|ed)?\b|plus\b|without"
        r"|(single|one|each|per|given) (\w+ )?(sample|example|data|point|observation|instance)|stochastic|batch"
        r"|path\b|contribut|tanh|hyperbolic|identity (act|fun)|misclassif"
        r"|^(and |but )?(for|with|at|after|under|along) "
        r"(?!th(is|at|ese)\b|respect|example|instance|all|any|every|each|the (chain|product|quotient|deriv|grad)|\$)",
        "对于|单个|一个样本|加入|加上|改为|换成|简化|采用|误分类|하나|대신|추가|경우|간단",
    ),
    "rescaled": (
        r"cent(e?r)(ed|ing)|normali[sz](ed|ing)|standardi[sz](ed|ing)|whiten",
        "中心化|归一化|标准化|정규화된|표준화",
    ),
    "restricting": (r"(for|if|when|whenever|while|until|unless|once)\W*$", r"(当|若|如果)\W*$"),
    "another case": (r"case (where|when|that|of)\b|(other|second|latter|opposite) case", "반대의 경우|另一种情[况形]"),
    "generalising": (
        r"in general(?=,)|(in|for) the general case|more generally|for (an? )?(general|arbitrary)\b"
        r"|otherwise,|we instead",
        "일반적으로|그렇지 않으면|一般地|一般的|一般情况|否则",
    ),
    "hypothesis": (
        r"let\b|suppos|assum|defin|denot|where\b|with\b|if\b|given\b|put\b|satisf",
        "가정|하자|设|假设|其中|若",
    ),
    "naming": (r"let\b|defin|cho[io]|take\b|initiali[sz]|constant|function\b", "정의|초기화|设|定义|初始"),
    "conclusion": (r"then\b|it holds|we have|it follows", "그러면|则|那么"),
    "redefining": (
        r"let\b|defin|consider|instead|modif|replac|another|now\b|new\b|alternativ|example|take\b|choos|use\b|becomes"
        r"|chang",
        "정의|대신|定义|改为|考虑",
    ),
    # The formula is shown as false or as rough.
    "disowning": (
        r"wrong|incorrect|mistak|erroneous|na[iï]ve|tempt|guess|fallacy|false\b|disprove|is it (always )?true"
        r"|hallucinat|students \w+ (write|think)"
        rf"|{_DENIAL}(?: true| hold| equal| the case|(?=.{{0,120}}\bin general))|in general(?=.{{0,120}}\b{_DENIAL})",
        "성립하지 않|틀린|잘못|不成立|错误",
    ),
    "omitting": (
        r"approximat|roughly|up to (a|an|some)\b|ignor|neglect|drop(ping)?\b|omit|absorb|first[- ]order"
        r"|up to constant|(leading|highest)[- ]order|rescaling|line to line",
        "근사|무시|생략|近似|忽略|省略",
    ),
    "up to a constant": (
        r"up to (an additive constant|a constant(?! (factor|multipl|of prop))|additive constants)"
        r"|(ignor|dropp|omitt)ing (the |all )?(additive constants?|constant terms?)",
        "상수항을 (무시|제외|생략)|상수 차이를 제외|(忽略|省略|去掉)常数项|相差一个常数(?!因子|倍)",
    ),
    # A step may rest on something that was said in words.
    "resting": (
        r"suppos|assum|independen|uncorrelated|i\.?i\.?d|identically|zero[- ]mean|mean zero|cent(er|re)d|orthogonal"
        r"|orthonormal|unit (length|norm|vector)|normali[sz]ed|substitut|plug|since\b|because|the fact"
        r"|by (definition|construction)|optim(um|al)|stationar|converge|eigen"
        r"|idempotent|diagonal matri|commut|constant",
        "가정|독립|직교|대입|假设|独立|正交|代入|由于|因为",
    ),
    "holding fixed": (
        r"suppos|assum|constant|fixed|depend|independen|at the (optim|minim|maxim)|stationar|evaluat",
        "상수|常数",
    ),
    "independent": (r"independen|uncorrelated|i\.?i\.?d|markov", "독립|独立|马尔可夫"),
    "drawn apart": (
        r"(?<!not )(?<!n't )(?<!linearly )(independen(t|ce|tly)\b(?! (of (?!each|one)|variable))|i\.?i\.?d)",
        "(?<![不性])独立|독립(?!이 아| ?변수)",
    ),
    "examples drawn apart": (
        r"(examples|samples|observations|data ?points) (are|were) (drawn |sampled )?(independent|i\.?i\.?d)",
        "样本(是|之间)?(相互)?独立",
    ),
    "differentiating": (r"gradient|derivative|differentiat", "미분|기울기|求导|梯度|导数"),
    "optimising": (
        r"optimal|optimi[sz]|m(in|ax)imi[sz](ed|er|ing)|m(in|ax)imum (is|at)|maximum[- ]likelihood estimat|mle\b",
        "최적|최소화|최대화|最优|最小化|最大化|似然估计",
    ),
    "finding a point": (
        r"fixed.point|solve\b|satisf|for some\b|(choose|pick|find)\b.*(such|so) that"
        r"|at (the |an? )?(optim|minim|maxim)|if\b.*\bthen\b",
        "고정점|不动点",
    ),
    "spelling out": (r"(is|are|be|called)\b[^.,]*\b(if|iff)\b", "则称|称为|이라고? 한다"),
    "solving": (r"solv|equat(e|ing)\b", "풀면|求解|解得"),
    "impossible": (r"contradict|impossib|absurd|no (\w+ )?solution|infeasible|never|cannot|empty", "모순|矛盾"),
    "following": (
        r"so\b|hence|thus|therefore|impl[yi]|giv(es|ing)|yield|get\b|obtain|follows|means|solving|rearrang|substitut"
        r"|plugging|summing|unroll|collecting|combining|simplifying|expanding|leaves"
        r"|eliminating|subtracting|by induction|the solution is|by\b.{0,30}\\(eq)?ref",
        "따라서|그러므로|정리하면|所以|因此|于是|可得|得到",
    ),
    "asserting": (
        r"then\b|we have|it holds|reads|splits|becomes|simplifies|identity|theorem|lemma|rule\b|inequality|law of|by\b",
        "그러면|성립|则|那么|于是",
    ),
    "any": (
        r"(?<![\w$] )(?<![\w$]  )for\b(?! (example|instance))|for (all|any|every|each|arbitrary|an?|two)\b",
        "모든|임의의|任意|所有",
    ),
    "by a rule": (r"bayes|(chain|product|sum) rule|law of|tower|marginali[sz]", "베이즈|贝叶斯|全概率|链式法则"),
    "zeroing": (
        r"(set(ting|s)?|equat(e|ing)|put(ting)?) [^.]{0,60}\b(to|with) (zero|0(?![.,]?\d)|\\mathbf\{0)"
        r"|first[- ]order (optimality )?condition|(derivative|gradient) (must )?vanish",
        r"0\s*으로 (놓|두)|0\s*이 되|令[^。]{0,30}(为|等于)\s*(0|零)",
    ),
    "universal": (r"for (all|any|every|each|arbitrary)|at every", "모든|임의의|任意|所有"),
    "whole division": (
        r"integer (div|arith)|remainder|floor|round(ed|ing)? (down|up)|stride|padding|pooling|convol",
        "取整",
    ),
    "other numbers": (
        r"in binary|xor\b|modul[ou]|floating[- ]point|b?float\d|overflow|underflow"
        r"|(single|double|half|machine|finite) precision|chopping|digit \w* ?arithmetic|bit pattern",
        "二进制|异或|取模|模意义",
    ),
    "other algebra": (
        r"boolean (algebra|ring|arithmetic|sum)|quaternions?|dual numbers?|finite field|galois field|semiring|tropical"
        r"|(exterior|grassmann|clifford) algebra|anti-?commut|characteristic (2|two)",
        "布尔代数|四元数|有限域|불 대수|사원수",
    ),
    "continuous": (r"densit|continuous|gaussian|differential entropy|pdf\b", "밀도|연속|密度|连续"),
    "estimating": (
        r"estimat|(inter|extra)polat|midpoint|trapez|simpson|monte carlo|quadrature|euler's|riemann",
        "근사|近似",
    ),
    "of functions": (r"functions?\b(?! of)|random variable|lebesgue|measure\b", "확률 ?변수|随机变量"),
    "of matrices": (r"matri(x|ces)\b|determinant", "행렬|矩阵|行列式"),
    "another parameter": (r"scale\b|precision|standard deviation", "표준 ?편차|정밀도|标准差|精度|尺度"),
    "by chance": (r"with (high )?probability(?! (1|one)\b)|w\.h\.p|(on|under|be) the (\w+ )?event", "확률로|的概率"),
    "large": (r"(for|when|as|with) (a |very |sufficiently )*large|is large|grows|infinity|asymptot", "充分大|趋于无穷"),
    # Topics, which hold from where the prose first names them.
    "symmetric": (
        r"symmetric|covariance|hessian|hermitian|definite|precision matrix|kernel matrix|diagonal matri|gram\b",
        "대칭|对称",
    ),
    "positive": (
        r"positive|non-?negative|probabilit|variance|deviation|length|radius|distance|greater than|norm\b",
        "양수|正数|非负",
    ),
    "range": (
        r"small|large|between|probabilit|less than|greater than|at most|at least|range|interval|angle",
        "확률|概率",
    ),
    "simplex": (
        r"one-?hot|sums? (up )?to|adds? (up )?to|probabilit|distribution|normali[sz]|simplex|convex comb",
        "확률|概率",
    ),
    "distinct": (r"distinct|different|other (class|ind|entr|comp)|off-diagonal", "다른|不同"),
    "label": (r"one-?hot|binary|label|indicator|zero or one|bernoulli", "레이블|标签"),
    "convex": (r"convex", "볼록|凸"),
    "definite": (r"definite|convex|covariance", "정부호|正定"),
    "orthogonal": (r"ortho|unitary|rotation|eigen|singular v|svd\b", "직교|正交"),
    "frobenius": (r"frobenius", "프로베니우스|弗罗贝尼乌斯"),
    "induced": (
        r"(operator|induced|(row|column)[- ]sum) (matrix |\d-|infinity[- ])?norm|norm induced",
        "算子范数|诱导范数",
    ),
    "convolution": (r"convol|cross-correlat|filter\b", "합성곱|컨[볼벌]루션|卷积"),
    "complex": (
        r"complex (number|plane|exponential|conj)|imaginary|fourier|hermitian",
        "복소|허수|푸리에|复数|虚数|傅里叶",
    ),
    "inner product": (r"(inner|scalar) product", "내적|内积"),
    "subgradient": (r"sub-?(gradient|differen)", "서브 ?그[래레]디언트|열미분|次梯度|次微分"),
    "rate": (r"rate\b", "速率"),
    "policy": (r"polic(y|ies)", "정책|策略"),
    "layout": (r"(numerator|denominator)[- ]layout", "(분자|분모) ?(레이아웃|배치|중심|표기)|(分子|分母)布局"),
    "impulse": (r"dirac|delta function|impulse", "디랙|델타 함수|임펄스|狄拉克|冲激"),
    "likelihood": (r"likelihood", "우도|가능도|似然"),
    "entropy": (r"entrop", "엔트로피|熵"),
    "energy": (r"energy|boltzmann|gibbs (dist|meas)", "에너지|能量"),
    "markov": (r"markov|stationary distribution|transition matri", "마르코프|马尔[可科]夫|转移矩阵"),
    "rows": (r"row vector", "행 ?벡터|行向量"),
    "columns": (r"columns?\b(?! vector)", "번째 열|列"),
    "basis": (r"(standard|canonical) (unit |basis)|basis vector|one-?hot", "标准基"),
}
TOPICS = [*CUES][[*CUES].index("symmetric") :]
WHERE = re.compile(
    r"\W*(?:where|(?-i:with|for)|here|wherein|wobei|où|donde|onde|dove|где|여기서|단\b|其中|这里|ここで|ただし)",
    re.IGNORECASE,
)
# The mark comes first, since `re` can skip ahead to that.
_STOP = r"[.!?](?<!e\.g.)(?<!i\.e.)(?<!i\.i\.d.)(?<!\beq.)(?<!w\.r\.t.)\s+(?=\S)|[。！？]"
_SENTENCE_END = re.compile(_STOP, re.IGNORECASE)
_CLAUSE_END = re.compile(_STOP + r"|t(?<!\w.)hen\b", re.IGNORECASE)
_GOES_ON = re.compile(r"\W*(?:And|Or|Then|So|Hence|Thus|Therefore|This (?:implies|gives|means))\b")
_LAST_STOP = re.compile(r"\.(?<!\\right.)(?<!\..)(?:\s|\\(?:end|label|tag)\{[^{}]*\}|\\[,;!\\]|\\nonumber)*$")
_OTHER_LETTERS = re.compile("[À-ÖØ-öø-ɏḀ-ỿЀ-ӿ֐-ۿऀ-๿ぁ-ヿ]")  # accented Latin, Cyrillic, scripts of Asia, kana
_CITATION = re.compile(
    r"\\(?:eq|c|C|auto)?ref\*?\{([^{}]*)\}|\((\d+(?:\.\d+)*[a-z]?)\)|\{(?:eq|prf:ref)\}`([^`]*)`|@ref\((eq:[\w/-]+)\)"
    r"|@((?:eq|thm|lem|cor|prp)-[\w-]+)"
    r"|((?i:lemma|theorem|proposition|corollary|assumption|claim|引理|定理|보조정리|정리)"
    r"[ ~]?[A-Z]?\.?\d+(?:\.\d+)*)"
)


@cache
def _pattern(cue: str) -> re.Pattern[str]:
    english, others = CUES[cue]
    return re.compile(rf"\b(?:{english})|{others}")


@cache
def _anywhere(cue: str) -> re.Pattern[str]:
    """Inside words too. `re` skips ahead to the letters that this can start with, and cannot do so past a `\\b`."""
    return re.compile("|".join(CUES[cue]))


@lru_cache(maxsize=2048)  # the words between formulas are often the same few
def find(cue: str, text: str) -> str | None:
    """The words that give the cue."""
    text = text.lower()
    near = _anywhere(cue).search(text)
    found = near and _pattern(cue).search(text, near.start())
    return found and found[0]


def after_last(cue: str, text: str) -> str:
    return text[max((found.end() for found in _pattern(cue).finditer(text.lower())), default=0) :]


def is_unread(text: str) -> bool:
    """Whether its letters show a language that there is no table for."""
    return len(_OTHER_LETTERS.findall(text[:2000])) > 2


def lead_in(formula: Formula) -> str:
    """The part of the clause that comes just before a formula."""
    return _last_clause(formula.before)


@lru_cache(maxsize=64)
def _last_clause(text: str) -> str:
    return _CLAUSE_END.split(text + " $")[-1]


def sentence_before(formula: Formula) -> str:
    return _SENTENCE_END.split(formula.before + " $")[-1]


def last_words(formula: Formula, count: int = 9) -> str:
    return " ".join(lead_in(formula).split()[-count:])


def tail(formula: Formula) -> str:
    """The rest of its sentence, if that goes on after it."""
    text = formula.after.lstrip()
    has_ended = text[:1].isupper() or text[:1] == "." or has_stop(formula)
    return "" if has_ended else _CLAUSE_END.split(text, 1)[0]


def rest_of_sentence(formulas: Sequence[Formula], position: int) -> str:
    words = []
    for formula in formulas[position : position + 4]:
        words.append(tail(formula))
        if has_stop(formula) or ends_sentence(formula.after):
            break
    return " ".join(words)


def has_stop(formula: Formula) -> bool:
    """Whether a full stop ends it."""
    return _LAST_STOP.search(formula.latex[-200:]) is not None


def next_sentence(formula: Formula) -> str:
    return _CLAUSE_END.split(formula.after.lstrip(". \n"), 1)[0]


def ends_sentence(text: str) -> bool:
    return _SENTENCE_END.search(text + " $") is not None


def starts_a_sentence(text: str) -> bool:
    """A display often has no full stop."""
    return text.lstrip(" \n*")[:1].isupper() and not (WHERE.match(text) or _GOES_ON.match(text))


def ends_clause(text: str) -> bool:
    return _CLAUSE_END.search(text + " $") is not None


def citations(text: str) -> list[str]:
    """Labels, numbers of equations, and titles such as "lemma2"."""
    found = list(_CITATION.finditer(text))
    own = (re.sub("[ ~]", "", one[6].lower()) if one[6] else one[one.lastindex or 0] for one in found)
    return [label.strip() for labels in own for label in labels.split(",")]
