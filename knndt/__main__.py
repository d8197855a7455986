from knndt.cli import main

main()
