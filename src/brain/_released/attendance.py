"""`brain.gateway.attendance` is now `brain.gateway.session_tracking`."""

from brain.gateway.session_tracking import SessionTracker

Attendance = SessionTracker
