username = Username
password = Password
login-title = Sign in to Niju
login-lead = See and manage what your connected apps may read.
login-to-consent = An app is asking to connect. You choose what it may read on the next page.
login-again = To keep your account safe, sign in once more before this change.
login-help = No account, or a forgotten password? Ask Niju's operator for a link.
login-wrong = The username or password is not right.
login-wait = Too many attempts have failed. Try again in { $count ->
        [one] a minute
       *[other] { $count } minutes
    }.
login-or = or
login-passkey = Sign in with a passkey
login-upstream = Sign in with { $provider }
login-kakao = Login with Kakao
passkey-failed = The passkey was not used. Try again.

password-new = New password
password-again = New password, again
password-length = Use 8 to 256 characters. A few unrelated words make a good password.
password-mismatch = The two passwords differ.
link-title = Choose your password
link-invitation = Welcome to Niju. Choose a password to finish setting up your account.
link-reset = This signs you out everywhere, and removes your passkeys and the sign-in providers that you linked. Your apps stay connected.
link-submit = Save and sign in

error-link-title = This link no longer works
error-link = It has been used, replaced or has expired. Ask Niju's operator for a new one.
error-disabled-title = This account is not available
error-disabled = It has been disabled or deleted. Ask Niju's operator.
error-admin-passkey-title = Use your passkey
error-admin-passkey = An admin who has a passkey must sign in with it. If it is lost, ask another admin for a reset link.
error-admin-upstream-title = Admins sign in directly
error-admin-upstream = An admin signs in with a password or a passkey, never through another provider.
error-passkey-title = That passkey was not accepted
error-passkey = It may have been removed from the account, or the request took too long. Go back and try again.
error-passkey-limit-title = No room for another passkey
error-passkey-limit = Remove one that you no longer use, then try again.
error-upstream-title = Signing in did not finish
error-upstream = It was cancelled, took too long, or was started in another browser. Please start again.
error-upstream-down-title = The sign-in provider is not answering
error-upstream-down = Try again in a moment, or sign in another way.
error-upstream-unknown-title = No Niju account goes with that sign-in
error-upstream-unknown = If you have a Niju account, sign in another way and link this provider under Security.
error-upstream-taken-title = That sign-in belongs to another account
error-upstream-taken = It is already linked to a different Niju account. Unlink it there first.
