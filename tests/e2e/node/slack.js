// Posts a message with Slack's own client, and prints the answer or the error.
const {IncomingWebhook} = require('@slack/webhook');

const [url, message] = process.argv.slice(2);
new IncomingWebhook(url, {username: 'bot', icon_emoji: ':x:', channel: '#ops'})
    .send(JSON.parse(message))
    .then(result => result.text, error => error.original.response.data.error.message)
    .then(console.log);
