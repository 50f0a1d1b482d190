from devoid.cli import main

main()
