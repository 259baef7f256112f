"""An American put by Longstaff-Schwartz and on a binomial tree."""

import numpy as np

spot, strike, rate, sigma, steps = 36.0, 40.0, 0.06, 0.2, 5
dt = 1 / steps
discount = np.exp(-rate * dt)
z = np.random.default_rng(7).standard_normal((steps, 100))
z = np.concatenate((z, -z), axis=1)
paths = spot * np.exp(np.cumsum((rate - sigma**2 / 2) * dt + sigma * np.sqrt(dt) * z, axis=0))
paths = np.insert(paths, 0, spot, axis=0)
cash = np.maximum(strike - paths[-1], 0)
for t in range(steps - 1, 0, -1):
    cash *= discount
    payoff = (strike - paths[t]).clip(min=0)
    in_money = payoff > 0
    fit = np.polyfit(paths[t, in_money], cash[in_money], 2)
    exercise = in_money & (payoff > np.polyval(fit, paths[t]))
    cash[exercise] = payoff[exercise]
price = discount * cash.mean()
low, high = np.percentile(cash, [5, 95])

up = np.exp(sigma * np.sqrt(dt))
p = (1 / discount - 1 / up) / (up - 1 / up)
tree = np.maximum(strike - spot * up ** np.arange(-steps, steps + 1, 2), 0.0)
for i in reversed(range(steps)):
    tree = discount * (p * tree[1:] + (1 - p) * tree[:-1])
    np.maximum(tree, strike - spot * up ** np.arange(-i, i + 1, 2), out=tree)
print(round(price, 3), "+-", round(cash.std(ddof=1) / np.sqrt(cash.size), 3), f"{tree[0]:.3f}")
