from tinygrad_lr.cli.main import main

main()
