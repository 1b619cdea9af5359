from tabatlas.cli import main

main()
