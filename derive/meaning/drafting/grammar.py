"""Which rule reads each kind of node, and the order in which the rules are tried on a factor."""

from derive.meaning.drafting import (
    binders,
    calls,
    coins,
    densities,
    derivatives,
    forms,
    functions,
    moments,
    rows,
    shorthands,
)
from derive.meaning.drafting.drafter import Grammar

GRAMMAR = Grammar(
    {
        "number": forms.draft_number,
        "symbol": forms.draft_symbol,
        "signed": forms.draft_signed,
        "sum": rows.draft_sum,
        "product": rows.draft_product,
        "fraction": forms.draft_fraction,
        "root": forms.draft_root,
        "binomial": forms.draft_binomial,
        "group": forms.draft_group,
        "matrix": forms.draft_matrix,
        "cases": forms.draft_cases,
        **dict.fromkeys(("name", "word", "script", "prime", "postfix", "accent"), forms.draft_decorated),
    },
    (
        binders.draft_binder,
        derivatives.draft_derivative,
        derivatives.draft_differential,
        calls.draft_indicator,
        shorthands.draft_shorthand,
        moments.draft_moment,
        coins.draft_coins,
        densities.draft_density,
        calls.draft_call,
        functions.draft_function,
        rows.refuse_lone_operator,
    ),
)
