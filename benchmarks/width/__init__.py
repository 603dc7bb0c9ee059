"""Every public function and command, at three sizes, beside a baseline."""
