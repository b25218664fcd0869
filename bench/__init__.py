"""truenear beside the other exact searches: `python -m bench [suite...] [--only PATTERN]`.

Peers. faiss-cpu's flat index, NumPy (blocked matmul + argpartition) and USearch's exact search get
the same rows, queries and number of threads as truenear. On unit vectors they use the plain inner
product while truenear computes the cosine. For each row of a table every peer tries its settings
(see `bench.engines`) and keeps the fastest; where a call is long, it tries them on a prefix of the
rows. truenear runs with its defaults.

Timing. Engines take turns in rounds, and the order rotates. A turn begins once the process is
idle, so that no engine pays for another's spinning threads; it warms up, then calls back to back.
Each call takes the next queries of a pool. A time is the median over rounds of a turn's median
call, taken from Python. A peer that calibrates several times slower than the best peer, and would
need seconds, is timed in one call on a stated subset of the queries and scaled.

Answers. The first answers that each engine gives in the timed rounds are checked against float64:
truenear's ids exactly, and a peer's up to float32 near-ties. Some of truenear's are also compared
bit for bit with its `reference` back end. A wrong answer from truenear makes the exit status 1;
a missed speed target is only reported.

A suite is one module of `bench.suites`.
"""
