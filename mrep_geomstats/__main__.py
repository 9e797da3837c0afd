"""``python -m mrep_geomstats`` is the ``mrep`` command."""

from mrep_geomstats.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
