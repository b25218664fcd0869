"""truenear beside other searches: `python -m bench [suite...] [--only PATTERN]`.

Peers. faiss-cpu's flat index, NumPy (blocked matmul + argpartition), USearch's exact search and, on
rows with leading directions, FAISS's Panorama index after a PCA get the same rows, queries and
number of threads as truenear. On unit vectors they use the plain inner product while truenear
computes the cosine. For each row of a table every peer tries its settings (see `bench.engines`) and
keeps the fastest; where a call is long, it tries them on a prefix of the rows. A setting that was
1.5 times slower than the peer's best is not tried again on a like problem. truenear runs with its
defaults. A speed-up is the fastest peer's time over truenear's. Indexes that are not exact have a
suite of their own, `approximate`.

The release. An earlier release of truenear is built once from the git history, and a gain is its
time over the present code's. It is not a peer. It runs in a second process, where the same code
times it, and takes its turns in the same rounds; one process sleeps while the other works.

Warm. truenear is timed after `optimize()`. Its first call on a new gallery, before that, is
reported apart. The release builds while it searches, so it is timed after 150 single queries and
1,500 in batches.

Timing. Engines take turns in rounds, and the order rotates. A turn begins once the process is
idle, so that no engine pays for another's spinning threads; it warms up, then calls back to back.
Each call takes the next queries of a pool. A time is the median over rounds of a turn's median
call, taken from Python. A peer that calibrates 2.5 times slower than the best peer gets a single
turn; USearch and Panorama, which gain nothing from a large batch, then answer a part of it, and
their time is scaled.

Answers. The first answers that each engine gives in the timed rounds, up to 256 of a batch, are
checked against float64: the ids of truenear and the release exactly, and a peer's up to float32
near-ties. Some of the former are also compared bit for bit with the `reference` back end. A wrong
answer from truenear makes the exit status 1; a missed speed target is only reported.

A suite is one module of `bench.suites`.
"""
