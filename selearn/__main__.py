from selearn.cli.main import main

main()
