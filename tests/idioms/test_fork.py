def test_a_forked_pool_reports_that_it_needs_spawn(run_python):
    run_python(
        """
        import multiprocessing
        import aclnn_array as xp

        def total(x):
            return float(x.sum())

        def same(x):
            return x

        def assign(x):
            x[...] = [1.0, 2.0, 3.0]

        def inherited(_):
            return x

        x = xp.arange(3.0, device="sim:a2")
        with multiprocessing.get_context("fork").Pool(1) as pool:
            tasks = [(total, x), (total, x.sum()), (same, x), (assign, x), (inherited, 0)]
            for function, item in tasks:
                try:
                    pool.map_async(function, [item]).get(60)
                except Exception as error:
                    assert "spawn" in str(error), repr(error)
                else:
                    raise AssertionError("no error")
            assert pool.map(total, [x.to_device("cpu")]) == [3]
        """,
        ACLNN_ARRAY_VERIFY="0",
    )
