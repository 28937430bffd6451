from tillproof.cli.main import main

main()
