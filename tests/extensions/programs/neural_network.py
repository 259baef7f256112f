"""A two-layer classifier, trained on minibatches."""

import numpy as np

rng = np.random.default_rng(3)
labels = np.repeat(np.arange(3), 16)
x = (rng.normal(size=(48, 4)) + 2 * np.eye(3, 4)[labels]).astype(np.float32)
x = (x - x.mean(0)) / x.std(0)
w1 = rng.standard_normal((4, 8), dtype=np.float32) * np.float32(0.5)
w2 = rng.uniform(-0.5, 0.5, (8, 3)).astype("f4")
b1 = np.zeros(8, np.float32)

losses = []
for _ in range(2):
    for batch in np.array_split(rng.permutation(len(x)), 2):
        hidden = np.maximum(0, x[batch] @ w1 + b1)
        scores = hidden.dot(w2)
        probs = np.exp(scores - np.max(scores, axis=1, keepdims=True))
        probs /= probs.sum(axis=1, keepdims=True)
        losses.append(-np.log(probs[range(len(batch)), labels[batch]]).mean())
        probs[np.arange(len(batch)), labels[batch]] -= 1
        back = probs @ w2.T
        back[hidden <= 0] = 0
        for weights, grad in [(w2, hidden.T @ probs), (w1, x[batch].T @ back), (b1, back.sum(0))]:
            weights -= 0.02 * grad

predicted = (np.maximum(x @ w1 + b1, 0) @ w2).argmax(axis=1)
confusion = np.zeros((3, 3), dtype=int)
np.add.at(confusion, (labels, predicted), 1)
print(f"loss {np.mean(losses):.3f}, accuracy {np.mean(predicted == labels):.2f}")
print(confusion)
