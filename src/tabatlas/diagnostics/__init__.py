"""What validation showed: the leaderboard, the verdict, cautions and importance."""
