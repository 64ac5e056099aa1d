from kioskd.cli.main import main

main()
