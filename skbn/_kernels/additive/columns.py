"""Making and summing the columns of a regression. A matrix has a row for each column."""

from skbn._kernels.jit import Array, InOut, Out, as_index, lean_kernel


@lean_kernel
def interpolate(
    values: Array,  # float64 (rows,)
    knots: Array,  # float64 (points,): two or more, rising
    features: Array,  # float64 (points, features)
    columns: Out,  # float64 (features, at least rows)
) -> None:
    for row in range(len(values)):
        value, place, span = values[row], 0, len(knots) - 1
        while span > 1:  # a search without branches, which random values would mispredict
            half = span // 2
            place += half * (knots[as_index(place + half)] <= value)
            span -= half
        below, above = as_index(place), as_index(place + 1)
        share = (value - knots[below]) / max(knots[above] - knots[below], 1e-300)
        share = min(max(share, 0.0), 1.0)
        for feature in range(features.shape[1]):
            low = features[below, feature]
            columns[feature, row] = low + share * (features[above, feature] - low)


@lean_kernel
def multiply_pairs(
    pairs: Array,  # int64 (products, 2)
    features: Array,  # float64 (features, rows)
    products: Out,  # float64 (products, rows)
) -> None:
    for place in range(len(pairs)):
        first, second = features[pairs[place, 0]], features[pairs[place, 1]]
        product = products[place]
        for row in range(len(product)):
            product[row] = first[row] * second[row]


@lean_kernel
def add_at_ends(
    bins: Array,  # int64 (rows,)
    at_low: Array,  # float64 (rows,): each row's factor for the lower end of its bin
    at_high: Array,
    columns: Array,  # float64 (columns, rows)
    sums: InOut,  # float64 (bins + 1, columns)
) -> None:
    for row in range(len(bins)):
        below, above = sums[bins[row]], sums[bins[row] + 1]
        for column in range(len(columns)):
            value = columns[column, row]
            below[column] += at_low[row] * value
            above[column] += at_high[row] * value
