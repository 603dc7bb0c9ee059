"""Whether a formula stays the same when `u` and `v` swap. When in doubt, it does not."""

from twomode.formula.expression import Expr, flatten_operands, make_name


def is_symmetric(expr: Expr) -> bool:
    return _canonicalize(expr) == _canonicalize(expr.rewrite(_swap_endpoints))


def _swap_endpoints(node: Expr) -> Expr | None:
    if node.op == "name" and node.value.endswith(("_u", "_v")):
        return make_name(node.value[:-1] + ("v" if node.value.endswith("_u") else "u"))
    return None


def _canonicalize(expr: Expr, ignore_sign: bool = False) -> str:
    """Return a canonical string that ignores the order of terms and factors."""
    for join, inverse in (("+", "-"), ("*", "/"), ("min", ""), ("max", "")):
        if expr.op in (join, inverse):
            operands = [
                (inverted, _canonicalize(part)) for inverted, part in flatten_operands(expr, join, inverse)
            ]
            flips = (False, True) if ignore_sign and join == "+" else (False,)
            orders = (sorted(f"{inverted ^ flip:d}{part}" for inverted, part in operands) for flip in flips)
            return f"{join}({','.join(min(orders))})"
    even_power = expr.op == "**" and expr.args[1].op == "number" and expr.args[1].value % 2 == 0
    parts = (_canonicalize(arg, ignore_sign=expr.op == "abs" or even_power) for arg in expr.args)
    return f"{expr.op}:{expr.value}({','.join(parts)})"
