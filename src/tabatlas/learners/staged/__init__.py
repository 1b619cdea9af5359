"""CatBoost and XGBoost: boosters of other makers, as extras."""
