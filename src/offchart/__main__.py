"""The `offchart` process, which `python -m offchart` starts too."""

import gc


def main() -> None:
    """Run the command line, as the only work of this process."""
    # Python would search the imported libraries for garbage again and again, and once more on exit.
    gc.set_threshold(10_000, 10, 100)
    from offchart._cli.app import app

    try:
        app(prog_name="offchart")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
