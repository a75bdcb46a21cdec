account-connections = Apps
account-sharing = Sharing
account-security = Security
account-data = Data

connections-title = Connected apps
connections-lead = These apps may read from Niju for { $name }. A withdrawal applies from an app's very next request.
connections-none = No app is connected to your account.
connections-self-named = Name not verified
connections-paused = Paused by Niju
connections-since = Connected
connections-may = What it may do
connections-calls = Recent requests ({ $count })
connections-no-calls = None in the last 7 days.
connections-devices = Devices and approvals ({ $count })
connections-permissions = { $count ->
        [one] 1 permission
       *[other] { $count } permissions
    }
connections-remove = Remove
connections-withdraw = Withdraw
connections-withdraw-all = Withdraw all apps
connections-ended = Connections that have ended
tool-get_my_recommendations = Read your recommendations
tool-get_friend_gift_recommendations = Read a friend's gift ideas
tool-list_gift_recipients = Listed friends who share
tool-get_my_preference_context = Read your taste summary
tool-record_recommendation_feedback = Recorded your feedback

withdraw-host-title = Withdraw { $host }?
withdraw-host-effect = { $count ->
        [one] It loses all access at once.
       *[other] It loses all access at once, on all { $count } of its connections.
    } You can connect it again from the app.
withdraw-grant-title = Withdraw this one connection of { $host }?
withdraw-grant-effect = The device that uses it loses access at once. The app's other connections stay.
withdraw-scope-title = Take this permission from { $host }?
withdraw-scope-effect = It stops at once, on every device. The app keeps its other permissions; a connection with none left ends.
withdraw-everything-title = Withdraw all apps?
withdraw-everything-effect = { $count ->
        [one] Your one connection ends at once.
       *[other] All { $count } of your connections end at once.
    } Your Niju account stays.
withdraw-sent-title = What was already sent
withdraw-sent = Niju cannot take back what an app has already received. That stays under the app's own privacy policy: to erase it, delete those conversations or ask the app's provider.
withdraw-retention = The app keeps it
withdraw-submit = Withdraw
withdraw-done = Withdrawn. It applies from the very next request.

sharing-title = Gift sharing
sharing-lead = While this is on, your Niju friends can ask their AI apps what to give you.
sharing-on = Sharing is on
sharing-off = Sharing is off
sharing-turn-on = Turn on
sharing-turn-off = Turn off
sharing-turned-on = Sharing is now on.
sharing-turned-off = Sharing is now off. What friends' apps have already received stays under their own policies.
sharing-never = Your allergies, dislikes and the recommendations made for you alone are never shared.
sharing-preview = What a friend's app receives
sharing-preview-off = What a friend's app would receive
sharing-summary = Your taste
sharing-keywords = Keywords
sharing-interests = Interests
sharing-intents = Kinds of gift
sharing-items = Gift ideas
sharing-price = { $currency ->
        [KRW] ₩{ $amount }
       *[other] { $amount } { $currency }
    }
sharing-exact = Every field, exactly as sent
sharing-no-list = Niju has no gift list for you at present, so there is nothing to show but your name.
sharing-elsewhere = Gift sharing is set in the main Niju service, where your profile and friends are kept. A change there applies to friends' apps from their next request.

security-title = Security
security-lead = How you sign in, and where you are signed in.
password-change = Change password
password-current = Current password
password-wrong = Your current password is not right.
password-effect = Your other browsers will be signed out. Your apps stay connected.
password-changed = Your password is changed, and your other browsers are signed out.
passkeys = Passkeys
passkeys-about = Sign in with your fingerprint, face or screen lock. A passkey cannot be guessed or phished.
passkey-add = Add a passkey
passkey-name = A name to know it by
passkey-admin = You are an admin: once you have a passkey, your password no longer signs you in.
passkey-unsupported = Passkeys need a recent browser with JavaScript on.
passkey-added = The passkey is added.
passkey-removed = The passkey is removed, and your other browsers are signed out.
identities = Other ways to sign in
identity-imported = Set by Niju
identity-yours = Linked by you
identity-link = Link
identity-unlink = Unlink
identity-linked = Linked. You can now sign in that way.
identity-unlinked = Unlinked, and your other browsers are signed out.
sessions = Where you are signed in
sessions-this = This browser
sessions-unknown = A browser
sessions-by-password = by password
sessions-by-passkey = by passkey
sessions-by-upstream = through a provider
sessions-end = Sign out the others
sessions-ended = Your other browsers are signed out.

data-title = Your data
data-lead = Take a copy of what Niju keeps about you here, or have it deleted.
data-elsewhere = This covers your sign-in and connections. Your profile and recommendations are kept by the main Niju service: download or delete them there.
data-download = Download your data
data-download-text = One JSON file with your account, connections and recent requests, and any recommendations and feedback kept here.
data-download-submit = Download
delete-title = Delete your account
delete-text = Every app loses access at once, and your sign-in and the data kept here are erased. This cannot be undone.
delete-kept = Niju keeps your user id so that your data is not loaded again, and its security log for { $count } days.
delete-understood = I understand that this cannot be undone.
delete-submit = Delete my account
delete-done-title = Your account is deleted
delete-done = No app can read from it any more. Thank you for using Niju.
