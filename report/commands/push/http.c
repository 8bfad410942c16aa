/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/commands/push/http.h"

#ifdef HAVE_LIBCURL
#include <curl/curl.h>

#include "libutil/os/dynlib.h"
#include "libutil/os/file.h"
#include "report/base/memory.h"

#define SECRET_VARIABLE "TALLY_PUSH_AUTH"
#define SECRET_FILE_VARIABLE "TALLY_PUSH_AUTH_FILE"
#define MAX_SECRET 16384
#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 30L

/* clang-format off */
#define FUNCTIONS(ROW) \
	ROW(easy_init) ROW(easy_cleanup) ROW(easy_setopt) ROW(easy_perform) ROW(easy_getinfo) \
	ROW(easy_strerror) ROW(slist_append) ROW(slist_free_all) ROW(global_cleanup)
/* clang-format on */
#define POINTER(name) static __typeof__(curl_##name) *name;
#define ENTRY(name) { "curl_" #name, &name },

FUNCTIONS(POINTER)

static struct dynlib libcurl = { .soname = "libcurl.so.4",
				 .functions = (const struct dynlib_function[]){
					 FUNCTIONS(ENTRY){ NULL, NULL } } };

struct http {
	CURL *curl;
	const char *content_type;
	struct curl_slist *headers;
	char error[CURL_ERROR_SIZE];
};

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

/* A control character could end an HTTP header and begin another. */
static bool is_one_line(const char *text)
{
	while (*text && !iscntrl((unsigned char)*text))
		text++;
	return !*text;
}

static int check_url(const char *url, struct errmsg *err)
{
	bool is_http = text_starts_with(url, "http://") || text_starts_with(url, "https://");
	const char *host = is_http ? url + strcspn(url, ":") + strlen("://") : url;

	/* The message must not repeat a password. */
	if (strchr(url, '@'))
		return errmsg_set(
			err, -EINVAL,
			"other users could read a password in the URL; put "
			"USER:PASSWORD in a file, and name that in " SECRET_FILE_VARIABLE);
	if (!is_http || !*host || *host == '/' || strpbrk(host, "?# ") || !is_one_line(url))
		return errmsg_set(err, -EINVAL,
				  "cannot push to '%s'; give the server's address alone, as in "
				  "--push=http://localhost:4040",
				  url);
	return 0;
}

static void add_header(struct http *h, const char *name, const char *value)
{
	h->headers =
		memory_check(slist_append(h->headers, memory_intern_printf("%s: %s", name, value)));
}

/* The file is read for each request, so that a secret can be replaced while we run. */
static int set_credentials(struct http *h, struct errmsg *err)
{
	const char *path = variable(SECRET_FILE_VARIABLE), *given = variable(SECRET_VARIABLE);
	struct buf room = { 0 };
	int result = path ? file_read(AT_FDCWD, path, MAX_SECRET, &room) : 0;
	char *text, *secret;

	buf_add_text(&room, given && !path ? given : "");
	text = memory_check(buf_take(&room));
	secret = text_trim(text);
	if (result < 0 && result != -EFBIG) {
		errmsg_file(err, result, "cannot read the credentials in %s", path);
	} else if (result < 0 || (path && !*secret) || !is_one_line(secret)) {
		result = errmsg_set(err, -EINVAL,
				    "%s holds no credentials; give one line, with USER:PASSWORD or "
				    "a token",
				    path ? path : SECRET_VARIABLE);
	} else if (*secret) {
		bool is_token = !strchr(secret, ':');
		char *user_end = strchr(secret, ':');

		easy_setopt(h->curl, CURLOPT_HTTPAUTH, is_token ? CURLAUTH_BEARER : CURLAUTH_BASIC);
		if (user_end)
			*user_end = 0;
		easy_setopt(h->curl, is_token ? CURLOPT_XOAUTH2_BEARER : CURLOPT_USERNAME, secret);
		easy_setopt(h->curl, CURLOPT_PASSWORD, user_end ? user_end + 1 : NULL);
	}
	free(text);
	return result < 0 ? -EINVAL : 0;
}

/* A server's message may quote a long list of labels before it comes to the point. */
static size_t take_body(char *data, size_t size, size_t count, void *context)
{
	struct http_reply *reply = context;
	size_t room = sizeof(reply->text) - 1, length = strlen(reply->text);
	size_t added = MIN(size * count, room), kept = MIN(length, room - added);

	memmove(reply->text, reply->text + length - kept, kept);
	memcpy(reply->text + kept, data + size * count - added, added);
	reply->text[kept + added] = 0;
	return size * count;
}

struct http *http_open(const char *url, const char *path, const char *content_type,
		       struct errmsg *err)
{
	const char *tenant = variable(HTTP_TENANT_VARIABLE),
		   *authorities = variable("CURL_CA_BUNDLE");
	struct http *h;

	if (check_url(url, err) < 0)
		return NULL;
	if (tenant && !is_one_line(tenant)) {
		errmsg_set(err, 0, HTTP_TENANT_VARIABLE " is no name of a tenant; give one line");
		return NULL;
	}
	if (!dynlib_load(&libcurl)) {
		errmsg_set(err, 0, "--push needs %s; install libcurl4", libcurl.soname);
		return NULL;
	}
	h = memory_zeroed(1, sizeof(*h));
	h->curl = memory_check(easy_init());
	h->content_type = content_type;
	add_header(h, "Content-Type", content_type);
	add_header(h, "Expect", ""); /* which saves waiting for leave to send the body */
	if (tenant)
		add_header(h, "X-Scope-OrgID", tenant);
	if (authorities)
		easy_setopt(h->curl, CURLOPT_CAINFO, authorities);
	easy_setopt(h->curl, CURLOPT_URL, memory_intern_printf("%s%s", url, path));
	easy_setopt(h->curl, CURLOPT_HTTPHEADER, h->headers);
	easy_setopt(h->curl, CURLOPT_USERAGENT, PACKAGE "/" PACKAGE_VERSION);
	easy_setopt(h->curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	easy_setopt(h->curl, CURLOPT_TIMEOUT, REQUEST_SECONDS);
	easy_setopt(h->curl, CURLOPT_ERRORBUFFER, h->error);
	easy_setopt(h->curl, CURLOPT_WRITEFUNCTION, take_body);
	if (set_credentials(h, err) == 0)
		return h;
	http_close(h);
	return NULL;
}

void http_close(struct http *h)
{
	if (!h)
		return;
	easy_cleanup(h->curl);
	slist_free_all(h->headers);
	global_cleanup();
	free(h);
}

static int explain(const struct http *h, CURLcode code, struct errmsg *err)
{
	const char *cause = *h->error ? h->error : easy_strerror(code);

	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
		return errmsg_set(err, -EACCES,
				  "%s; name the file of the server's authority in CURL_CA_BUNDLE",
				  cause);
	if (code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL)
		return errmsg_set(err, -EINVAL, "%s; check the URL", cause);
	return errmsg_set(err, -EAGAIN, "%s", cause);
}

int http_post(struct http *h, struct cursor body, struct http_reply *reply, struct errmsg *err)
{
	const char *type = NULL;
	curl_off_t seconds = 0;
	CURLcode code;

	*reply = (struct http_reply){ 0 };
	if (set_credentials(h, err) < 0)
		return -EINVAL;
	easy_setopt(h->curl, CURLOPT_POSTFIELDSIZE, (long)body.left);
	easy_setopt(h->curl, CURLOPT_POSTFIELDS, body.at);
	easy_setopt(h->curl, CURLOPT_WRITEDATA, reply);
	if ((code = easy_perform(h->curl)) != CURLE_OK)
		return explain(h, code, err);
	easy_getinfo(h->curl, CURLINFO_RESPONSE_CODE, &reply->status);
	easy_getinfo(h->curl, CURLINFO_CONTENT_TYPE, &type);
#if LIBCURL_VERSION_NUM >= 0x074200
	easy_getinfo(h->curl, CURLINFO_RETRY_AFTER, &seconds);
#endif
	reply->has_our_type = type && text_starts_with(type, h->content_type);
	reply->retry_after_ms = (uint64_t)MIN(MAX(seconds, 0), INT32_MAX) * 1000;
	return 0;
}
#else
struct http *http_open(UNUSED const char *url, UNUSED const char *path,
		       UNUSED const char *content_type, struct errmsg *err)
{
	errmsg_set(err, 0,
		   "this Tally was built without libcurl; build it with libcurl4-openssl-dev");
	return NULL;
}

void http_close(UNUSED struct http *h)
{
}

int http_post(UNUSED struct http *h, UNUSED struct cursor body, UNUSED struct http_reply *reply,
	      UNUSED struct errmsg *err)
{
	return -ENOSYS;
}
#endif
