"""truenear beside the other exact searches: `python -m bench [suite...] [--only PATTERN]`.

Peers. faiss-cpu's flat index, NumPy (blocked matmul + argpartition) and USearch's exact search get
the same rows, queries and number of threads as truenear. On unit vectors they use the plain inner
product while truenear computes the cosine. For each row of a table every peer tries its settings
(see `bench.engines`) and keeps the fastest; where a call is long, it tries them on a prefix of the
rows. A setting that was 1.5 times slower than the peer's best is not tried again on a like problem.
truenear runs with its defaults.

Warm-up. truenear puts some work off until searches have cost as much. So each row starts from a new
gallery, whose first call is reported apart, and times it after 150 calls or 1,500 queries.

Timing. Engines take turns in rounds, and the order rotates. A turn begins once the process is
idle, so that no engine pays for another's spinning threads; it warms up, then calls back to back.
Each call takes the next queries of a pool. A time is the median over rounds of a turn's median
call, taken from Python. A peer that calibrates 2.5 times slower than the best peer gets a single
turn; USearch, which works in parts of 32 queries, then answers one part, and its time is scaled.

Answers. The first answers that each engine gives in the timed rounds, up to 256 of a batch, are
checked against float64: truenear's ids exactly, and a peer's up to float32 near-ties. Some of
truenear's are also compared bit for bit with its `reference` back end. A wrong answer from truenear
makes the exit status 1; a missed speed target is only reported.

A suite is one module of `bench.suites`.
"""
