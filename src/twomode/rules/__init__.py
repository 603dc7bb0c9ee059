"""Association rules (market basket analysis): `itemsets` counts, and `mining` builds the table."""

from twomode.rules.mining import get_rule_id_columns, mine_rules

__all__ = ["get_rule_id_columns", "mine_rules"]
