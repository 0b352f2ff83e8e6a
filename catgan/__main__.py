from catgan.cli import main

main()
