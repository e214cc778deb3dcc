import os
import signal

from tests.harness import eventually, running_brain
from tests.servers import sql

# Copies of a project's first memory, with its vector a little disturbed.
MULTIPLY = """
WITH copies AS (
    INSERT INTO memories OVERRIDING USER VALUE
    SELECT (jsonb_populate_record(m, jsonb_build_object('id', 'copy-' || n, 'place', -9 * n))).*
    FROM memories m, generate_series(1, $2::int) n WHERE id = $1 RETURNING seq, scope_id),
cut AS (
    INSERT INTO passages (memory_seq, scope_id, start, stop, length, lexemes)
    SELECT seq, scope_id, 0, 5, 1, '' FROM copies RETURNING *),
counted AS (
    UPDATE scopes SET passages = passages + $2 WHERE id = (SELECT min(scope_id) FROM copies))
INSERT INTO vectors
SELECT cut.id, v.model_id, cut.scope_id, cut.memory_seq,
       v.embedding + ARRAY(SELECT (random() - 0.5) / 50 + 0 * cut.id
                           FROM generate_series(1, vector_dims(v.embedding)))::halfvec
FROM cut, vectors v WHERE v.memory_seq = (SELECT seq FROM memories WHERE id = $1)
"""


def test_a_small_project_and_a_narrow_filter_get_full_results_beside_a_large_index():
    with running_brain(BRAIN_INDEX_FROM="25") as brain:  # The one with the default threads.
        large, small = brain.agent("a"), brain.agent("b")
        near = large.remember("Database connection pools need a limit.")
        rare = [large.remember(f"Recipe {n} uses flour.", type="skill") for n in range(12)]
        far = [small.remember(f"Garden bed {n} needs watering.") for n in range(30)]
        large.until_embedded()
        small.until_embedded()
        sql(brain, MULTIPLY, near, 20_000)
        os.kill(brain.pids()["watchdog"], signal.SIGTERM)  # It builds indexes when it starts.
        eventually(lambda: len(sql(brain, "SELECT * FROM vector_indexes")) == 2, 120, 0.5)
        for tool, size in (("search", "limit"), ("semantic_recall", "top_k")):
            found = small.found("database connections", tool, **{size: 10})
            assert len(found) == 10 and set(found) <= set(far)
        assert len(large.found("database connections", limit=50)) == 50
        assert set(large.found("database connections", type="skill", limit=12)) == set(rare)
        used = (
            "SELECT count(*) FROM pg_stat_user_indexes WHERE indexrelname ~ 'hnsw' AND idx_scan > 0"
        )
        eventually(lambda: small.found("beds") and sql(brain, used) == [(2,)], pause=0.5)
