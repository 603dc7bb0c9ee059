"""From a table of who-chose-what to a GraphSAGE model that predicts further choices.

    pip install ".[pyg]"
    python examples/graphsage.py              # synthetic shoppers
    python examples/graphsage.py sales.csv    # your table: users in the first column, items in the second
    python examples/graphsage.py train.txt --layout adjacency    # a user and their items on each line

The score is an AUC: how often a user's held-out item outranks an item that they never chose. Chance is 0.5.
"""

import argparse
import typing

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import logsigmoid, normalize
from torch_geometric.nn import GraphSAGE

import twomode as tm

# PyTorch Geometric 2.8's layers call this function without an argument that Python 3.15 requires.
typing._eval_type.__defaults__ = ((),)

EPOCHS = 60


def generate_table(rng):
    """Each of 1,000 customers takes most of their 25 products from one of 20 aisles."""
    customer = np.repeat(np.arange(1_000), 25)
    aisle = np.where(rng.random(len(customer)) < 0.8, customer % 20, rng.integers(20, size=len(customer)))
    return pd.DataFrame({"customer": customer, "product": aisle * 40 + rng.zipf(1.2, len(customer)) % 40})


def sample_triples(positives, excluded, rng):
    """Return (user, item, negative item) for each edge of `positives`. No negative is in `excluded`."""
    users, items = positives.to_scipy().nonzero()
    negative_items = rng.integers(positives.shape[1], size=len(users))
    is_negative = excluded.to_scipy()[users, negative_items] == 0
    return torch.from_numpy(np.stack([users, items, negative_items])[:, is_negative]).long()


def compute_margins(item_vectors, history, triples):
    """Return each positive item's score minus the negative one's. A user is the mean of their items."""
    users, positive_items, negative_items = triples
    item_vectors = normalize(item_vectors)
    user_vectors = normalize(history @ item_vectors)
    return (user_vectors[users] * (item_vectors[positive_items] - item_vectors[negative_items])).sum(dim=1)


def compute_auc(margins):
    return (margins.sign().mean().item() + 1) / 2


def main(files, **read_options):
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    g = tm.read(files or generate_table(rng), **read_options).reweight("binary")

    # Split first. A projection or an embedding of the whole table would leak the test edges.
    train, test = tm.split(g, test=0.2, seed=0)
    # The model also learns from edges that its input lacks, as it must when it is tested.
    known, targets = tm.split(train, test=0.25, seed=1)

    features = tm.embed(known, onto="right")
    network = tm.project(known, onto="right", measure="cosine", top_k=20).symmetrize()
    data = network.to_pyg(x=features)
    edges = torch.from_numpy(np.stack(known.to_scipy().nonzero()))
    history = torch.sparse_coo_tensor(edges, torch.ones(known.n_edges), known.shape, check_invariants=True)

    model = GraphSAGE(data.num_features, hidden_channels=64, num_layers=2)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for _ in range(EPOCHS):
        margins = compute_margins(
            model(data.x, data.edge_index), history, sample_triples(targets, train, rng)
        )
        optimizer.zero_grad()
        (-logsigmoid(5 * margins).mean()).backward()
        optimizer.step()

    test_triples = sample_triples(test, g, rng)
    with torch.no_grad():
        trained = model.eval()(data.x, data.edge_index)
    print(f"AUC on {test_triples.shape[1]:,} held-out edges")
    print(f"  the embedding alone: {compute_auc(compute_margins(data.x, history, test_triples)):.3f}")
    print(f"  GraphSAGE: {compute_auc(compute_margins(trained, history, test_triples)):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*")
    parser.add_argument("--layout", default="edges", help="edges (default), matrix, baskets or adjacency")
    parser.add_argument("--left", help="the column of users")
    parser.add_argument("--right", help="the column of items")
    try:
        main(**vars(parser.parse_args()))
    except tm.TwomodeError as error:
        parser.exit(1, f"{error}\n")
